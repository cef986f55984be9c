//! Compiles every .proto file, and gives each message the JSON form that `README.md` describes.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use prost::Message;
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{FieldDescriptorProto, FileDescriptorProto};
use tonic_prost_build::Builder;

// Field numbers in descriptor.proto, which is how a comment names its place.
const PACKAGE: i32 = 2;
const MESSAGE: i32 = 4;
const FIELD: i32 = 2;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=leasehold");
    let files: Vec<PathBuf> = walkdir::WalkDir::new("leasehold")
        .sort_by_file_name()
        .into_iter()
        .filter_map(|entry| Some(entry.ok()?.into_path()))
        .filter(|path| path.extension().is_some_and(|extension| extension == "proto"))
        .collect();
    let mut descriptors = protox::compile(files, ["."])?;

    let mut builder = tonic_prost_build::configure().build_transport(false).emit_rerun_if_changed(false);
    for file in &mut descriptors.file {
        builder = with_json_form(builder, file);
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;
    fs::write(out.join("rpcs.rs"), descriptors.file.iter().map(rpc_impls).collect::<String>())?;
    Ok(builder.include_file("packages.rs").compile_fds(descriptors)?)
}

fn rpc_impls(file: &FileDescriptorProto) -> String {
    let rust = |message: &str| format!("packages{}", message.replace('.', "::"));
    let mut code = String::new();
    for service in &file.service {
        for method in &service.method {
            let path = format!("/{}.{}/{}", file.package(), service.name(), method.name());
            let (request, response) = (rust(method.input_type()), rust(method.output_type()));
            code += &format!(
                "impl Rpc for {request} {{ type Response = {response}; const PATH: &str = {path:?}; }}\n"
            );
        }
    }
    code
}

fn with_json_form(mut builder: Builder, file: &mut FileDescriptorProto) -> Builder {
    let casing = match take_directive(file, &[PACKAGE], "json:").as_deref() {
        Some("none") => return builder,
        Some(casing) => casing.to_owned(),
        None => "camelCase".to_owned(),
    };
    for (message_index, message) in (0..).zip(file.message_type.clone()) {
        let name = format!(".{}.{}", file.package(), message.name());
        let mut flattens = false;
        for (field_index, field) in (0..).zip(&message.field) {
            let place = [MESSAGE, message_index, FIELD, field_index];
            let written = take_directive(file, &place, "serde:");
            let schema = take_directive(file, &place, "schema:");
            flattens |= written.as_deref() == Some("flatten");
            let attributes = field_attributes(field, &casing, written, schema);
            builder = builder.field_attribute(format!("{name}.{}", field.name()), attributes);
        }
        // serde cannot both flatten and refuse unknown fields.
        let strictness = if flattens { "" } else { ", deny_unknown_fields" };
        let derives = "#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]";
        builder = builder
            .message_attribute(name, format!("{derives} #[serde(rename_all = {casing:?}{strictness})]"));
    }
    builder
}

fn field_attributes(
    field: &FieldDescriptorProto,
    casing: &str,
    written: Option<String>,
    schema: Option<String>,
) -> String {
    let (optional, repeated) = (field.proto3_optional(), field.label() == Label::Repeated);
    let written = written.unwrap_or_default();
    let mut serde = Vec::new();
    let mut schema_type = None;
    if field.r#type() == Type::Bytes {
        assert!(!repeated, "{}: wrap repeated bytes in a message", field.name());
        serde
            .push(format!("with = \"crate::json::{}\"", if optional { "optional_base64" } else { "base64" }));
        schema_type = Some(if optional { "Option<String>" } else { "String" });
    } else if let Some(stem) = field.name().strip_suffix("_json") {
        let name = if casing == "camelCase" { field.json_name().trim_end_matches("Json") } else { stem };
        let module = if optional { "optional_embedded" } else { "embedded" };
        serde.push(format!("rename = {name:?}, with = \"crate::json::{module}\""));
        schema_type = Some(if optional { "Option<serde_json::Value>" } else { "serde_json::Value" });
    }
    // `with` turns off serde's rule that an Option may be left out.
    if (repeated || optional && schema_type.is_some()) && !written.contains("default") {
        serde.push("default".to_owned());
    }
    serde.push(written);
    serde.retain(|attribute| !attribute.is_empty());
    let schema = schema
        .as_deref()
        .or(schema_type)
        .map(|name| format!("#[schemars(with = {name:?})]"))
        .unwrap_or_default();
    if serde.is_empty() { schema } else { format!("#[serde({})] {schema}", serde.join(", ")) }
}

/// Removes a trailing `// prefix ...` comment, so that it stays out of the documentation.
fn take_directive(file: &mut FileDescriptorProto, place: &[i32], prefix: &str) -> Option<String> {
    let location =
        file.source_code_info.as_mut()?.location.iter_mut().find(|location| location.path == place)?;
    let directive = location.trailing_comments().trim().strip_prefix(prefix)?.trim().to_owned();
    location.trailing_comments = None;
    Some(directive)
}
