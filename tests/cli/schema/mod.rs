//! The JSON Schemas in schema/ are what the readers of design and scenario files take.

mod manual;
mod probe;

use crate::support::{Sample, Scratch, in_repository, installed, samples};
use serde_json::{Value, json};

fn derived() -> [(&'static str, Value); 2] {
    let (scenarios, designs): (Vec<Sample>, _) = samples().into_iter().partition(|sample| sample.is_scenario);
    let design = probe::schema_of(&designs, &[]);
    let mut settings = design.clone();
    settings["properties"].as_object_mut().unwrap().retain(|key, _| !["format", "extends"].contains(&key.as_str()));
    let settings_keys: Vec<String> = settings["properties"].as_object().unwrap().keys().cloned().collect();
    let mut scenario = probe::schema_of(&scenarios, &settings_keys);
    scenario["definitions"] = json!({ "settings": settings });
    [("design", design), ("scenario", scenario)].map(|(kind, mut schema)| {
        manual::describe(&mut schema);
        schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        schema["title"] = format!("A roce-switch {kind} file, format 1").into();
        (kind, schema)
    })
}

/// A change of wording in the manual does not make a schema wrong.
fn without_descriptions(schema: &Value) -> Value {
    let Some(entries) = schema.as_object() else {
        return schema.as_array().map_or(schema.clone(), |items| items.iter().map(without_descriptions).collect());
    };
    let kept = entries.iter().filter(|(key, value)| !(*key == "description" && value.is_string()));
    kept.map(|(key, value)| (key.clone(), without_descriptions(value))).collect()
}

#[test]
fn the_schemas_are_what_the_readers_take() {
    for (kind, schema) in derived() {
        let path = in_repository(&format!("schema/{kind}.json"));
        if std::env::var_os("ROCE_SWITCH_UPDATE").is_some() {
            std::fs::write(&path, serde_json::to_string_pretty(&schema).unwrap() + "\n").unwrap();
        }
        let shipped = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        assert!(
            without_descriptions(&shipped) == without_descriptions(&schema),
            "schema/{kind}.json is out of date. Run: ROCE_SWITCH_UPDATE=1 cargo test --test cli the_schemas_are"
        );
    }
}

#[test]
fn a_validator_accepts_every_preset_and_example_and_refuses_mistakes() {
    let scratch = Scratch::new();
    scratch.write("validate.py", include_str!("validate.py"));
    let design_mistakes =
        ["prots = 4", "ports = 1", "[pfc]\nenabled = 1", "[port.0]\ntrust = 'dcsp'", "lossless = ['a']"];
    let scenario_mistakes = ["[flow.a]\nfrmo = 'b'", "[switch.a.settings.pfc]\nxof = 1", "[host.a]\ncount = 'many'"];
    for (kind, mistakes) in [("design", &design_mistakes[..]), ("scenario", &scenario_mistakes[..])] {
        scratch.write("schema.json", scratch.succeed(&format!("schema {kind}")).stdout);
        let validate =
            |paths: Vec<_>| scratch.tool(installed("python3").args(["validate.py", "schema.json"]).args(paths));
        let sound = samples().into_iter().filter(|sample| sample.is_scenario == (kind == "scenario"));
        assert_eq!(validate(sound.map(|sample| sample.path).collect()), "");
        let faulty = mistakes.iter().enumerate().map(|(number, text)| {
            scratch.write(&format!("{number}.toml"), text);
            scratch.path(&format!("{number}.toml"))
        });
        let complaints = validate(faulty.collect());
        assert_eq!(complaints.lines().count(), mistakes.len(), "{complaints}");
    }
}
