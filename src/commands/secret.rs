//! Secrets come from the environment or a prompt, never from a flag that `ps` would show.

use std::io::IsTerminal;

use anyhow::{Context, Result, ensure};
use secrecy::{ExposeSecret, SecretString};

const MIN_CHARACTERS: usize = 8;

pub struct Secret {
    name: &'static str,
    variable: &'static str,
}

pub const PASSWORD: Secret = Secret { name: "Sign-in password", variable: "LEASEHOLD_PASSWORD" };
pub const NEW_PASSWORD: Secret = Secret { name: "New sign-in password", variable: "LEASEHOLD_NEW_PASSWORD" };
pub const PASSPHRASE: Secret = Secret { name: "Encryption passphrase", variable: "LEASEHOLD_PASSPHRASE" };
pub const NEW_PASSPHRASE: Secret =
    Secret { name: "New encryption passphrase", variable: "LEASEHOLD_NEW_PASSPHRASE" };
pub const RECOVERY_CODE: Secret = Secret { name: "Recovery code", variable: "LEASEHOLD_RECOVERY_CODE" };
pub const INVITE_CODE: Secret = Secret { name: "Invite code", variable: "LEASEHOLD_INVITE_CODE" };

/// The variable of each secret above.
pub fn variables() -> [&'static str; 6] {
    [PASSWORD, NEW_PASSWORD, PASSPHRASE, NEW_PASSPHRASE, RECOVERY_CODE, INVITE_CODE]
        .map(|secret| secret.variable)
}

impl Secret {
    pub fn read(&self) -> Result<SecretString> {
        self.scripted().map_or_else(|| self.prompt(""), Ok)
    }

    /// Reads a secret that is being set, so a person types it twice.
    pub fn choose(&self) -> Result<SecretString> {
        let (chosen, name) = (self.read()?, self.name.to_lowercase());
        let long_enough = chosen.expose_secret().chars().count() >= MIN_CHARACTERS;
        ensure!(long_enough, "The {name} needs at least {MIN_CHARACTERS} characters. Nothing was changed.");
        if self.scripted().is_none() {
            let same = self.prompt(", again")?.expose_secret() == chosen.expose_secret();
            ensure!(same, "The {name} was typed differently the second time. Nothing was changed.");
        }
        Ok(chosen)
    }

    fn scripted(&self) -> Option<SecretString> {
        variable(self.variable).map(Into::into)
    }

    fn prompt(&self, suffix: &str) -> Result<SecretString> {
        let remedy = || format!("{} needed: set {}, or run this in a terminal", self.name, self.variable);
        ensure!(std::io::stdin().is_terminal(), remedy());
        Ok(rpassword::prompt_password(format!("{}{suffix}: ", self.name)).with_context(remedy)?.into())
    }
}

/// A sign-in password and an encryption passphrase.
pub fn choose_secrets() -> Result<(SecretString, SecretString)> {
    let (password, passphrase) = (PASSWORD.choose()?, PASSPHRASE.choose()?);
    if password.expose_secret() == passphrase.expose_secret() {
        eprintln!("Warning: the server sees your password at each sign-in, and it is also your passphrase.");
    }
    Ok((password, passphrase))
}

pub fn recovery_notice(code: &SecretString) -> String {
    format!(
        "Recovery code: {}\n\
         Keep it somewhere safe. It is shown once, and is the only way back in if you lose the passphrase.",
        code.expose_secret()
    )
}

/// An environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
