//! The JSON form of the fields that serde has no rule for.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Bytes are written as standard base64, and read in either alphabet, padded or not.
pub mod base64 {
    use ::base64::Engine;
    use ::base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE_NO_PAD};

    use super::*;

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        let text = String::deserialize(deserializer)?;
        let unpadded = text.trim_end_matches('=');
        let bytes = STANDARD_NO_PAD.decode(unpadded).or_else(|_| URL_SAFE_NO_PAD.decode(unpadded));
        bytes.map_err(|_| serde::de::Error::custom("expected base64"))
    }
}

pub mod optional_base64 {
    use super::*;

    #[derive(Deserialize)]
    struct Present(#[serde(with = "base64")] Vec<u8>);

    pub fn serialize<S: Serializer>(bytes: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
        match bytes {
            Some(bytes) => base64::serialize(bytes, serializer),
            None => serializer.serialize_none(),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<u8>>, D::Error> {
        Ok(Option::<Present>::deserialize(deserializer)?.map(|present| present.0))
    }
}

/// A string that holds JSON stands in its message as that JSON. An empty one is `null`.
pub mod embedded {
    use serde_json::value::RawValue;

    use super::*;

    pub fn serialize<S: Serializer>(json: &str, serializer: S) -> Result<S::Ok, S::Error> {
        if json.is_empty() {
            return serializer.serialize_none();
        }
        serde_json::from_str::<&RawValue>(json).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        Ok(serde_json::Value::deserialize(deserializer)?.to_string())
    }
}

/// A `null` that was sent is `Some("null")`, so a patch can tell it from a field left out.
pub mod optional_embedded {
    use super::*;

    pub fn serialize<S: Serializer>(json: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
        embedded::serialize(json.as_deref().unwrap_or_default(), serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
        embedded::deserialize(deserializer).map(Some)
    }
}
