// An IPv4 router that knows RoCEv2.
//
// It spreads flows over equal paths by their queue pair too, since all queue pairs of two hosts may share their UDP ports.
// Congestion notifications go ahead of data whatever their DSCP, and RoCE packets are counted by opcode. It changes only
// what the ICRC leaves out. A packet with IP options is dropped.
#include <core.p4>
#include <v1model.p4>
#include "headers.p4"

const bit<16> PORT_ROCE = 4791;
const bit<8> OPCODE_CNP = 0x81;
const bit<3> PRIORITY_CNP = 6;

header bth_t {
    bit<8> opcode;
    bit<8> flags;
    bit<16> pkey;
    bit<8> reserved;
    bit<24> dst_qp;
    bit<32> psn;
}

struct headers_t {
    ethernet_t ethernet;
    vlan_t vlan;
    ipv4_t ipv4;
    udp_t udp;
    bth_t bth;
}

struct metadata_t {
    bit<4> next_hop;
}

error { BadIpv4Header }

parser RouterParser(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.type) {
            TYPE_VLAN: vlan;
            TYPE_IPV4: ipv4;
        }
    }
    state vlan {
        packet.extract(hdr.vlan);
        transition select(hdr.vlan.type) {
            TYPE_IPV4: ipv4;
        }
    }
    state ipv4 {
        packet.extract(hdr.ipv4);
        verify(hdr.ipv4.version == 4 && hdr.ipv4.ihl == 5, error.BadIpv4Header);
        // Only the first fragment has ports, so fragments are hashed without them.
        transition select(hdr.ipv4.protocol, hdr.ipv4.flags[0:0], hdr.ipv4.fragment_offset) {
            (PROTOCOL_UDP, 0, 0): udp;
            default: accept;
        }
    }
    state udp {
        packet.extract(hdr.udp);
        transition select(hdr.udp.dst_port) {
            PORT_ROCE: bth;
            default: accept;
        }
    }
    state bth {
        packet.extract(hdr.bth);
        transition accept;
    }
}

#define IPV4_FIELDS { \
    hdr.ipv4.version, hdr.ipv4.ihl, hdr.ipv4.dscp, hdr.ipv4.ecn, hdr.ipv4.length, hdr.ipv4.id, hdr.ipv4.flags, \
    hdr.ipv4.fragment_offset, hdr.ipv4.ttl, hdr.ipv4.protocol, hdr.ipv4.src, hdr.ipv4.dst }

control RouterVerify(inout headers_t hdr, inout metadata_t meta) {
    apply {
        verify_checksum(hdr.ipv4.isValid(), IPV4_FIELDS, hdr.ipv4.checksum, HashAlgorithm.csum16);
    }
}

control RouterIngress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    counter(256, CounterType.packets) opcodes;

    action drop() {
        mark_to_drop(standard);
    }

    // The next hops from `first` on. `mask` is one less than their number, which is a power of two.
    action route(bit<4> first, bit<4> mask) {
        bit<4> path;
        hash(path, HashAlgorithm.crc16, 4w0, { hdr.ipv4.src, hdr.ipv4.dst, hdr.udp.src_port, hdr.bth.dst_qp }, 5w16);
        meta.next_hop = first + (path & mask);
    }

    action send(bit<9> port, bit<48> src_mac, bit<48> dst_mac) {
        standard.egress_spec = port;
        hdr.ethernet.src = src_mac;
        hdr.ethernet.dst = dst_mac;
        hdr.ipv4.ttl = hdr.ipv4.ttl - 1;
    }

    table routes {
        key = { hdr.ipv4.dst: lpm; }
        actions = { route; drop; }
        default_action = drop();
        size = 1024;
    }

    table next_hops {
        key = { meta.next_hop: exact; }
        actions = { send; drop; }
        default_action = drop();
    }

    apply {
        if (standard.parser_error != error.NoError || standard.checksum_error == 1 || hdr.ipv4.ttl < 2) {
            drop();
            return;
        }
        switch (routes.apply().action_run) {
            route: { next_hops.apply(); }
        }
        if (hdr.bth.isValid()) {
            opcodes.count((bit<32>) hdr.bth.opcode);
            if (hdr.bth.opcode == OPCODE_CNP) {
                standard.priority = PRIORITY_CNP;
            }
        }
    }
}

control RouterEgress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    apply {}
}

control RouterUpdate(inout headers_t hdr, inout metadata_t meta) {
    apply {
        update_checksum(hdr.ipv4.isValid(), IPV4_FIELDS, hdr.ipv4.checksum, HashAlgorithm.csum16);
    }
}

control RouterDeparser(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

V1Switch(RouterParser(), RouterVerify(), RouterIngress(), RouterEgress(), RouterUpdate(), RouterDeparser()) main;
