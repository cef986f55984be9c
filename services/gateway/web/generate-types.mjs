// Writes the protos' messages as TypeScript types, in the JSON form that the gateway gives them,
// so that `tsc` fails when the console and the API disagree.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import protobuf from "protobufjs";

const PROTOS = "../../../proto/leasehold";
const OUTPUT = "src/api/generated";

function property(field, source) {
  const snakeCase = source.includes("// json: snake_case");
  const omissible = source.includes(` ${field.name} = ${field.id}; // serde: skip_serializing_if`);
  const embedded = field.name.endsWith("_json");
  const spelled = field.name.replace(/_json$/, "");
  const name = snakeCase ? spelled : spelled.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  const scalar = { string: "string", bytes: "string", bool: "boolean" }[field.type];
  const type = embedded
    ? "unknown"
    : (scalar ?? (field.type in protobuf.types.basic ? "number" : field.type));
  if (field.map) return `${name}: { [key: string]: ${type} }`;
  if (field.repeated) return `${name}${omissible ? "?" : ""}: ${type}[]`;
  return field.options?.proto3_optional ? `${name}?: ${type} | null` : `${name}: ${type}`;
}

function declarations(file) {
  const source = readFileSync(file, "utf8");
  if (source.includes("// json: none")) return [];
  const { root, package: name } = protobuf.parse(source, { keepCase: true });
  return root
    .lookup(name)
    .nestedArray.filter((nested) => nested instanceof protobuf.Type)
    .map((message) => {
      const properties = message.fieldsArray.map((field) => `  ${property(field, source)};\n`);
      return `export interface ${message.name} {\n${properties.join("")}}\n`;
    });
}

mkdirSync(OUTPUT, { recursive: true });
for (const service of readdirSync(PROTOS)) {
  const folder = `${PROTOS}/${service}/v1`;
  const types = readdirSync(folder).flatMap((file) => declarations(`${folder}/${file}`));
  writeFileSync(`${OUTPUT}/${service}.ts`, types.join("\n"));
}
