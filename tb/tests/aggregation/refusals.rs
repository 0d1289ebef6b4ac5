//! Engines and groups that cannot be built.

use crate::lab::DESIGN;
use roce_spec::design_file;

#[test]
fn each_is_refused_by_its_key_with_the_cause() {
    let worker = "mac=\"02:00:00:00:00:01\",ip=\"192.0.2.1\",peer_qp=1,qp=1";
    let cases = [
        ("data_width=16 clock=125MHz", "data_width: aggregation needs a whole element in a beat"),
        ("aggregation.slots=12", "aggregation.slots: 12 cannot be built"),
        ("aggregation.mtu=1000", "1000 bytes cannot be the path MTU"),
        ("aggregation.mtu=2048", "its frames have up to 2130 bytes, and `mtu` is 1522"),
        ("aggregation.workers=2", "aggregation.group.1.workers: there are 3"),
        ("aggregation.types=[\"int32\"]", "aggregation.group.1.type: the design leaves fp32 out"),
        ("aggregation.types=[]", "the list is empty"),
        ("aggregation.mac=03:00:00:00:00:64", "not one station's address"),
        ("aggregation.group.1.operator=xor", "`xor` does not take fp32"),
        ("aggregation.group.0.mtu=2048", "use one of 256, 512, 1024, or raise `aggregation.mtu`"),
        ("aggregation.group.0.start_psn=16777216", "start_psn: 16777216 is out of range"),
        ("aggregation.group.0.typ=int32", "did you mean `type`"),
        ("aggregation.group.8.type=int32", "there is no group 8"),
        (&format!("aggregation.group.0.workers=[{{port=4,{worker}}}]"), "workers.0.port: 4 is out of range"),
        (&format!("aggregation.group.0.workers=[{{port=1,{worker}}},{{port=1,{worker}}}]"), "port 1 has two workers"),
        ("router.mac=02:00:00:00:00:fe router.addresses=[\"192.0.2.100\"]", "is one of `router.addresses` too"),
    ];
    for (overrides, cause) in cases {
        let overrides = Vec::from_iter(overrides.split(' ').map(String::from));
        let message = design_file::load(DESIGN, &overrides).map(drop).unwrap_err().to_string();
        assert!(message.contains(cause), "{overrides:?}: {message}");
    }
}

#[test]
fn a_design_without_the_engine_has_none_of_it() {
    let design = design_file::load(DESIGN, &["aggregation.enabled=false".into()]).unwrap();
    let files = |design| Vec::from_iter(roce_hdl::generate(design).unwrap().files.into_iter().map(|file| file.text));
    assert!(files(&design) == files(&design_file::load("4x1g", &[]).unwrap()));
}
