//! The API of several crates as the rustdoc JSON of one.
//!
//! cargo-semver-checks looks at one crate, and does not follow a re-export into another. It would
//! miss the loss of such a re-export, and take a type that has moved to a lower crate for removed.
//! So the crates become the modules of one made-up crate, in which every re-export among them is
//! local. A moved type is then compared in full, at each path that it had.

use std::collections::HashMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::user::{Package, User};
use crate::{process, rustdoc};

/// The ids of items, and of other crates, are made distinct by adding a multiple of this.
const IDS_PER_CRATE: u64 = 1 << 24;
const ROOT: u64 = 0;
const JSON_FLAGS: &str = "-Z unstable-options --output-format=json --document-private-items \
                          --document-hidden-items --cap-lints=allow";

pub struct Api {
    merged: Value,
    /// The file and the text of each doc comment with code, in the packages under comparison.
    pub docs: Vec<(String, String)>,
}

impl Api {
    /// The API of `packages`, as `user` gets them.
    pub fn document(user: &User<'_>, packages: &[Package]) -> Result<Self> {
        let tree = process::read(user.cargo("tree")?.arg("--prefix=none"))?;
        let is_used = |name: &&str| tree.lines().any(|line| line.split(' ').next() == Some(name));
        let names = user.workspace.iter().map(|package| package.name.as_str());
        let names: Vec<&str> = names.filter(is_used).collect();

        let folder = user.target_dir()?.join("doc");
        let output = |name: &str| folder.join(name.replace('-', "_"));
        for name in &names {
            // The baseline and the checkout write the same files. Cargo rewrites missing ones.
            for stale in [output(name).with_extension("json"), output(name).join("index.html")] {
                if stale.exists() {
                    fs::remove_file(stale)?;
                }
            }
        }
        let mut command = user.cargo("doc")?;
        command.args(["--quiet", "--no-deps", "--lib"]).env("RUSTDOCFLAGS", JSON_FLAGS);
        command.args(names.iter().flat_map(|name| ["-p", name]));
        process::run(rustdoc::as_nightly(&mut command))?;

        let mut crates = Vec::new();
        for name in names {
            let path = output(name).with_extension("json");
            let text = fs::read(&path).with_context(|| format!("no {}", path.display()))?;
            crates.push(Crate {
                name: name.replace('-', "_"),
                is_compared: packages.iter().any(|package| package.name == name),
                json: serde_json::from_slice(&text)?,
            });
        }
        let docs = crates.iter().filter(|one| one.is_compared).flat_map(Crate::docs).collect();
        Ok(Self { merged: merge(&crates)?, docs })
    }

    pub fn to_json(&self) -> String {
        self.merged.to_string()
    }
}

struct Crate {
    name: String,
    /// If not, only what the others re-export of it counts.
    is_compared: bool,
    json: Value,
}

impl Crate {
    /// The entries of the table `name`, which is keyed by ids.
    fn table(&self, name: &str) -> impl Iterator<Item = (u64, &Value)> {
        let entries = self.json[name].as_object().into_iter().flatten();
        entries.filter_map(|(id, entry)| Some((id.parse().ok()?, entry)))
    }

    fn docs(&self) -> impl Iterator<Item = (String, String)> {
        self.table("index").filter(|(_, item)| item["crate_id"] == 0).filter_map(|(_, item)| {
            let text = item["docs"].as_str().filter(|text| text.contains("```"))?;
            let file = item["span"]["filename"].as_str()?.rsplit("crates/").next()?;
            Some((file.into(), text.into()))
        })
    }
}

/// How the ids of one crate become those of the merged one.
struct Renumbering {
    offset: u64,
    /// The new ids of the items that another of the merged crates defines.
    siblings: HashMap<u64, u64>,
}

impl Renumbering {
    fn id(&self, old: u64) -> u64 {
        self.siblings.get(&old).copied().unwrap_or(old + self.offset)
    }

    /// Renumbers all ids in `value`. But for the fields named here, each number in rustdoc's JSON
    /// is the id of an item.
    fn apply(&self, value: &mut Value) {
        match value {
            Value::Number(_) => *value = json!(value.as_u64().map(|old| self.id(old))),
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    match (name.as_str(), field.as_u64()) {
                        ("span" | "attrs", None) | ("crate_id", Some(0)) => {}
                        ("crate_id", Some(other)) => *field = json!(other + self.offset),
                        _ => self.apply(field),
                    }
                }
            }
            _ => {}
        }
    }
}

/// One crate whose root has a public module for each of `crates` that is compared.
fn merge(crates: &[Crate]) -> Result<Value> {
    let offsets = || (1..).map(|position: u64| position * IDS_PER_CRATE);
    // Every crate names an item by its kind and by the path of its definition.
    let key = |summary: &Value| format!("{} {}", summary["kind"], summary["path"]);
    let mut definitions = HashMap::new();
    for (one, offset) in crates.iter().zip(offsets()) {
        let own = one.table("paths").filter(|(_, summary)| summary["crate_id"] == 0);
        definitions.extend(own.map(|(id, summary)| (key(summary), id + offset)));
    }

    let mut tables = ["index", "paths", "external_crates"].map(|name| (name, Map::new()));
    let mut modules = Vec::new();
    for (one, offset) in crates.iter().zip(offsets()) {
        let foreign = one.table("paths").filter(|(_, summary)| summary["crate_id"] != 0);
        let siblings = foreign.filter_map(|(id, path)| Some((id, *definitions.get(&key(path))?)));
        let renumbering = Renumbering { offset, siblings: siblings.collect() };
        check_re_exports(one, &renumbering, crates)?;
        for (name, table) in &mut tables {
            let is_of_items = *name != "external_crates";
            for (id, entry) in one.table(name) {
                if !(is_of_items && renumbering.siblings.contains_key(&id)) {
                    let mut entry = entry.clone();
                    renumbering.apply(&mut entry);
                    table.insert((id + offset).to_string(), entry);
                }
            }
        }
        let root = one.json["root"].as_u64().context("rustdoc's JSON has no root")? + offset;
        let (_, index) = &mut tables[0];
        let module = index.get_mut(&root.to_string()).context("the root is no item")?;
        module["inner"]["module"]["is_crate"] = json!(false);
        modules.extend(one.is_compared.then_some(root));
    }

    // Copies of a real crate and its root have every field that this version of rustdoc writes.
    let mut merged = crates.first().context("there is no crate to compare")?.json.clone();
    let mut root = merged["index"][merged["root"].to_string()].clone();
    for (name, table) in tables {
        merged[name] = table.into();
    }
    (root["id"], root["name"], root["attrs"]) = (json!(ROOT), json!("api"), json!([]));
    (root["docs"], root["links"]) = (Value::Null, json!({}));
    root["inner"]["module"]["items"] = json!(modules);
    merged["index"][ROOT.to_string()] = root;
    merged["paths"][ROOT.to_string()] = json!({ "crate_id": 0, "path": ["api"], "kind": "module" });
    merged["root"] = json!(ROOT);
    Ok(merged)
}

/// Fails if `one` re-exports an item of `crates` that was not found, and so would go unchecked.
fn check_re_exports(one: &Crate, renumbering: &Renumbering, crates: &[Crate]) -> Result<()> {
    for (_, item) in one.table("index").filter(|(_, item)| item["visibility"] == "public") {
        let import = &item["inner"]["use"];
        let Some(id) = import["id"].as_u64() else { continue };
        let home = &one.json["paths"][id.to_string()]["path"][0];
        let is_of_sibling = *home != one.name && crates.iter().any(|other| *home == other.name);
        ensure!(
            !is_of_sibling || renumbering.siblings.contains_key(&id),
            "{} re-exports {}, which is not in the docs of {home}",
            one.name,
            import["source"]
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `lower` defines the struct `Tag`, and `upper` re-exports `lower::NAME`.
    fn crates(name: &str) -> [Crate; 2] {
        let summary = |crate_id: u64, name: &str| json!({ "crate_id": crate_id, "kind": "struct", "path": ["lower", name] });
        let root = json!({ "id": 0, "inner": { "module": { "is_crate": true, "items": [1] } } });
        let tag = json!({ "id": 1, "crate_id": 0, "name": "Tag", "span": { "begin": [3, 1] } });
        let import = json!({ "id": 1, "visibility": "public", "inner": { "use": { "id": 2 } } });
        let lower = json!({
            "root": 0, "index": { "0": root, "1": tag }, "paths": { "1": summary(0, "Tag") }
        });
        let upper = json!({
            "root": 0, "index": { "0": root, "1": import }, "paths": { "2": summary(5, name) }
        });
        [
            Crate { name: "lower".into(), is_compared: false, json: lower },
            Crate { name: "upper".into(), is_compared: true, json: upper },
        ]
    }

    #[test]
    fn a_re_export_leads_to_the_item_in_the_other_crate() {
        let merged = merge(&crates("Tag")).unwrap();
        let item = |id: &Value| &merged["index"][id.to_string()];
        let only_member = |module: &Value| {
            let members = module["inner"]["module"]["items"].as_array().unwrap();
            assert_eq!(members.len(), 1);
            item(&members[0])
        };
        let import = only_member(only_member(item(&merged["root"])));
        let id = &import["inner"]["use"]["id"];
        let tag = json!({ "id": id, "crate_id": 0, "name": "Tag", "span": { "begin": [3, 1] } });
        assert_eq!(*item(id), tag);
    }

    #[test]
    fn a_re_export_that_leads_nowhere_is_an_error() {
        let error = merge(&crates("Other")).unwrap_err().to_string();
        assert!(error.contains("not in the docs of \"lower\""), "{error}");
    }
}
