//! `sqlx::migrate!` notices a changed migration, but not a new one.

fn main() {
    for service in ["oauth", "keyvault", "docs", "todo"] {
        println!("cargo::rerun-if-changed=services/{service}/migrations");
    }
}
