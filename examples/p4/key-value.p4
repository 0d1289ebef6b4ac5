// Key-value aggregation for MapReduce, in the manner of P4COM.
//
// Mappers send pairs to the reducer's UDP port 9000. The first key that hashes to a slot owns it, and the switch sums
// that key's values and keeps the packets. Pairs of any other key, and of key 0, go on unchanged. At the end the reducer
// asks for each slot, and adds the answers to the pairs that reached it.
#include <core.p4>
#include <v1model.p4>
#include "headers.p4"

const bit<16> PORT_KEY_VALUE = 9000;
const bit<32> SLOTS = 64;

enum bit<16> Op {
    ADD = 1,      // add `value` to `key`
    COLLECT = 2,  // collect and free the slot whose number is in `key`
    ANSWER = 3    // the slot's key, or 0 if it was free, and its sum
}

header pair_t {
    Op op;
    bit<32> key;
    bit<32> value;
}

struct headers_t {
    ethernet_t ethernet;
    ipv4_t ipv4;
    udp_t udp;
    pair_t pair;
}

struct metadata_t {}

parser PairParser(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.type) {
            TYPE_IPV4: ipv4;
            default: accept;
        }
    }
    state ipv4 {
        packet.extract(hdr.ipv4);
        transition select(hdr.ipv4.ihl, hdr.ipv4.protocol, hdr.ipv4.fragment_offset) {
            (5, PROTOCOL_UDP, 0): udp;
            default: accept;
        }
    }
    state udp {
        packet.extract(hdr.udp);
        transition select(hdr.udp.dst_port) {
            PORT_KEY_VALUE: pair;
            default: accept;
        }
    }
    state pair {
        packet.extract(hdr.pair);
        transition accept;
    }
}

void swap<T>(inout T one, inout T other) {
    T kept = one;
    one = other;
    other = kept;
}

control PairIngress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    register<bit<32>>(SLOTS) owners;
    register<bit<32>>(SLOTS) sums;

    action send(bit<9> port) {
        standard.egress_spec = port;
    }

    action drop() {
        mark_to_drop(standard);
    }

    table hosts {
        key = { hdr.ethernet.dst: exact; }
        actions = { send; drop; }
        default_action = drop();
    }

    apply {
        hosts.apply();
        if (!hdr.pair.isValid()) {
            return;
        }
        bit<32> slot = hdr.pair.key % SLOTS;
        if (hdr.pair.op == Op.ADD) {
            hash(slot, HashAlgorithm.crc32, 32w0, { hdr.pair.key }, SLOTS);
        }
        bit<32> owner;
        bit<32> sum;
        owners.read(owner, slot);
        sums.read(sum, slot);

        if (hdr.pair.op == Op.COLLECT) {
            owners.write(slot, 0);
            sums.write(slot, 0);
            hdr.pair = { Op.ANSWER, owner, sum };
            hdr.udp.checksum = 0;
            swap(hdr.ethernet.src, hdr.ethernet.dst);
            swap(hdr.ipv4.src, hdr.ipv4.dst);
            standard.egress_spec = standard.ingress_port;
        } else if (hdr.pair.op == Op.ADD && hdr.pair.key != 0 && (owner == 0 || owner == hdr.pair.key)) {
            owners.write(slot, hdr.pair.key);
            sums.write(slot, sum + hdr.pair.value);
            drop();
        }
    }
}

control PairEgress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    apply {}
}

control NoChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

control PairDeparser(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

V1Switch(PairParser(), NoChecksum(), PairIngress(), PairEgress(), NoChecksum(), PairDeparser()) main;
