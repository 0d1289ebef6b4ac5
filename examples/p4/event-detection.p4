// Complex event detection, in the manner of P4CEP. Sensors send readings, which the switch forwards as usual. When one of
// 16 sensors shows a pattern, a monitor gets a clone of the reading, behind a header that says which:
//
//   intrusion  a door opens, and motion follows within 50 us
//   overheat   the temperature is over 80 for the fifth time
#include <core.p4>
#include <v1model.p4>
#include "headers.p4"

const bit<16> TYPE_READING = 0x88b5;
const bit<16> TYPE_ALERT = 0x88b6;
const bit<48> WINDOW_US = 50;
const bit<32> MONITOR_SESSION = 1;
const bit<8> ALERT_FIELDS = 1;

enum bit<4> Kind { DOOR = 1, MOTION = 2, TEMPERATURE = 3 }
enum bit<8> Event { NONE = 0, INTRUSION = 1, OVERHEAT = 2 }

header reading_t {
    Kind kind;
    bit<4> sensor;
    bit<8> value;
}

header alert_t {
    Event event;
    bit<8> port;
    bit<48> time_us;
}

struct headers_t {
    ethernet_t ethernet;
    alert_t alert;
    reading_t reading;
}

struct metadata_t {
    @field_list(ALERT_FIELDS) Event event;
    @field_list(ALERT_FIELDS) bit<8> port;
    @field_list(ALERT_FIELDS) bit<48> time_us;
}

parser SensorParser(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    state start {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.type) {
            TYPE_READING: reading;
            default: accept;
        }
    }
    state reading {
        packet.extract(hdr.reading);
        transition accept;
    }
}

control SensorIngress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    // Until when motion counts after each sensor's door has opened, or 0 once it has followed.
    register<bit<48>>(16) deadlines;
    register<bit<32>>(16) hot;

    action send(bit<9> port) {
        standard.egress_spec = port;
    }

    action drop() {
        mark_to_drop(standard);
    }

    action raise(Event event) {
        meta = { event, (bit<8>) standard.ingress_port, standard.ingress_global_timestamp };
        clone_preserving_field_list(CloneType.I2E, MONITOR_SESSION, ALERT_FIELDS);
    }

    table hosts {
        key = { hdr.ethernet.dst: exact; }
        actions = { send; drop; }
        default_action = drop();
    }

    apply {
        hosts.apply();
        if (!hdr.reading.isValid()) {
            return;
        }
        bit<32> sensor = (bit<32>) hdr.reading.sensor;
        switch (hdr.reading.kind) {
            Kind.DOOR: {
                deadlines.write(sensor, standard.ingress_global_timestamp + WINDOW_US);
            }
            Kind.MOTION: {
                bit<48> deadline;
                deadlines.read(deadline, sensor);
                deadlines.write(sensor, 0);
                if (standard.ingress_global_timestamp <= deadline) {
                    raise(Event.INTRUSION);
                }
            }
            Kind.TEMPERATURE: {
                if (hdr.reading.value > 80) {
                    bit<32> count;
                    hot.read(count, sensor);
                    hot.write(sensor, count + 1);
                    if (count == 4) {
                        raise(Event.OVERHEAT);
                    }
                }
            }
        }
    }
}

control SensorEgress(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t standard) {
    apply {
        // 1 is a clone from ingress.
        if (standard.instance_type == 1) {
            hdr.ethernet.type = TYPE_ALERT;
            hdr.alert = { meta.event, meta.port, meta.time_us };
        }
    }
}

control NoChecksum(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

control SensorDeparser(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

V1Switch(SensorParser(), NoChecksum(), SensorIngress(), SensorEgress(), NoChecksum(), SensorDeparser()) main;
