//! JSON Schemas of messages, whole and in the plain dialect that every MCP client accepts.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

pub(crate) type Object = Map<String, Value>;

/// A type's schema, with no references in it.
#[derive(Clone, Copy)]
pub(crate) struct Describe(fn(SchemaGenerator) -> Schema);

impl Describe {
    pub fn of<T: JsonSchema>() -> Describe {
        Describe(SchemaGenerator::into_root_schema_for::<T>)
    }

    /// What is accepted. An optional field is shown as one to leave out, although `null` is taken too.
    pub fn input(self) -> Object {
        self.generate(SchemaSettings::draft2020_12().for_deserialize(), |schema| {
            take_null(schema);
            schema.remove("default");
        })
    }

    pub fn output(self) -> Object {
        self.generate(SchemaSettings::draft2020_12().for_serialize(), |schema| {
            schema.remove("default");
            // Replies may gain fields, and clients that check them must not break.
            if schema.get("additionalProperties") == Some(&Value::Bool(false)) {
                schema.remove("additionalProperties");
            }
            if take_null(schema) {
                let description = schema.remove("description");
                *schema = Object::from_iter([("anyOf".into(), json!([schema, {"type": "null"}]))]);
                schema.extend(description.map(|text| ("description".into(), text)));
            }
        })
    }

    fn generate(self, settings: SchemaSettings, adjust: fn(&mut Object)) -> Object {
        let plain = RecursiveTransform(move |schema: &mut Schema| {
            if schema.as_bool() == Some(true) {
                *schema = Object::new().into();
            }
            if let Some(schema) = schema.as_object_mut() {
                schema.remove("format");
                adjust(schema);
            }
        });
        let settings = settings.with_transform(plain).with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let mut schema = std::mem::take((self.0)(settings.into_generator()).ensure_object());
        schema.remove("title");
        schema.remove("description");
        schema.entry("properties").or_insert_with(|| json!({}));
        schema
    }
}

/// Turns `"type": [T, "null"]` into `"type": T`, and says whether it did.
fn take_null(schema: &mut Object) -> bool {
    let Some(Value::Array(types)) = schema.get("type") else { return false };
    let Some(other) = types.iter().find(|name| *name != "null").cloned() else { return false };
    schema.insert("type".into(), other);
    true
}

pub(crate) fn properties(schema: &mut Object) -> &mut Object {
    schema["properties"].as_object_mut().expect("every generated schema has properties")
}

/// Removes a property, and gives its schema and whether it was required.
pub(crate) fn take_property(schema: &mut Object, name: &str) -> Option<(Value, bool)> {
    let property = properties(schema).shift_remove(name)?;
    let Some(Value::Array(required)) = schema.get_mut("required") else { return Some((property, false)) };
    let place = required.iter().position(|other| other == name);
    Some((property, place.map(|place| required.remove(place)).is_some()))
}
