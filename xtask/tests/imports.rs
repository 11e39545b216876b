//! Within each crate of the workspace, imports between files run one way.
//!
//! A file imports another if it names an item that the other defines, by any path and through any
//! re-exports. `mod x;`, re-exports themselves, `#[cfg(test)]` items and doc links do not count.
//! Nor do method calls, which only the compiler can resolve.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree, Visibility};

/// The segments of a Rust path. Those of a module start below `crate`.
type Segments = Vec<String>;
/// The files that each file imports.
type Graph<'a> = BTreeMap<&'a Path, BTreeSet<&'a Path>>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    /// What its `use` items bring into scope: a name, or `*`, and its path.
    uses: Vec<(String, Segments)>,
    defined: BTreeSet<String>,
    /// The paths in its code and in its private `use` items.
    mentions: Vec<Segments>,
}

#[derive(Default)]
struct Crate(BTreeMap<Segments, Module>);

impl Crate {
    /// Loads the module `at` from `file`, and its children from `folder`.
    fn load(&mut self, at: Segments, file: &Path, folder: &Path) {
        let text = fs::read_to_string(file).unwrap_or_else(|cause| panic!("{file:?}: {cause}"));
        let parsed = syn::parse_file(&text).unwrap_or_else(|cause| panic!("{file:?}: {cause}"));
        self.add(at, file, folder, parsed.items);
    }

    fn add(&mut self, at: Segments, file: &Path, folder: &Path, items: Vec<Item>) {
        let mut module = Module { file: file.into(), ..Module::default() };
        for item in items.into_iter().filter(|item| !is_test(item)) {
            match item {
                Item::Mod(child) => {
                    let name = child.ident.to_string();
                    let (folder, at) = (folder.join(&name), [&at[..], &[name]].concat());
                    let flat = folder.with_extension("rs");
                    let is_borrowed = child.attrs.iter().any(|it| it.path().is_ident("path"));
                    match child.content {
                        // Another crate's file is checked with that crate.
                        None if is_borrowed => {}
                        Some((_, items)) => self.add(at, file, &folder, items),
                        None if flat.exists() => self.load(at, &flat, &folder),
                        None => self.load(at, &folder.join("mod.rs"), &folder),
                    }
                }
                Item::Use(item) => {
                    let uses = flatten(&item.tree, &[]);
                    if matches!(item.vis, Visibility::Inherited) {
                        module.mentions.extend(uses.iter().map(|(_, path)| path.clone()));
                    }
                    module.uses.extend(uses);
                }
                item => {
                    module.defined.extend(name_of(&item));
                    // The name of a variant is no path, even if a re-export has the same.
                    let tokens = match item {
                        Item::Enum(item) => {
                            item.variants.iter().map(|it| it.fields.to_token_stream()).collect()
                        }
                        item => item.to_token_stream(),
                    };
                    scan(tokens, &mut module.mentions);
                }
            }
        }
        self.0.insert(at, module);
    }

    /// The module that `path` names or ends in, seen from `at`. Other crates' paths give `None`.
    fn resolve(&self, at: &[String], path: &[String]) -> Option<Segments> {
        let Some((name, rest)) = path.split_first() else { return Some(at.to_vec()) };
        let (module, child) = (&self.0[at], [at, &path[..1]].concat());
        let (is_child, is_defined) = (self.0.contains_key(&child), module.defined.contains(name));
        let import = module.uses.iter().find(|(alias, _)| alias == name);
        match (name.as_str(), import) {
            ("crate", _) => self.resolve(&[], rest),
            ("super", _) => self.resolve(at.split_last()?.1, rest),
            ("self", _) => self.resolve(at, rest),
            // A module and a function may share a name, as in `pub use run::run`.
            _ if is_child && !rest.is_empty() => self.resolve(&child, rest),
            _ if is_defined => Some(at.to_vec()),
            (_, Some((_, target))) if target[0] == *name && !is_child => None,
            (_, Some((_, target))) => self.resolve(at, &[target, rest].concat()),
            _ if is_child => Some(child),
            _ => module.uses.iter().filter(|(alias, _)| alias == "*").find_map(|(_, glob)| {
                let is_own = ["crate", "super", "self"].contains(&glob[0].as_str())
                    || self.0.contains_key(&[at, &glob[..1]].concat());
                let source = is_own.then(|| self.resolve(at, glob))??;
                // Only downwards, so that `use super::*` and `pub use child::*` do not loop.
                (source.len() > at.len()).then(|| self.resolve(&source, path))?
            }),
        }
    }

    fn graph(&self) -> Graph<'_> {
        let mut graph = Graph::new();
        for (at, module) in &self.0 {
            // A lone name that equals a child module's is a variable.
            let is_variable =
                |path: &Segments| path.len() == 1 && self.0.contains_key(&[&at[..], path].concat());
            let paths = module.mentions.iter().filter(|path| !is_variable(path));
            let files = paths.filter_map(|path| Some(&*self.0[&self.resolve(at, path)?].file));
            graph.entry(&module.file).or_default().extend(files.filter(|&to| to != module.file));
        }
        graph
    }
}

fn is_test(item: &Item) -> bool {
    let tokens: Vec<TokenTree> = item.to_token_stream().into_iter().collect();
    let mut attributes = tokens.chunks_exact(2).take_while(|pair| pair[0].to_string() == "#");
    attributes.any(|pair| pair[1].to_string().replace(' ', "") == "[cfg(test)]")
}

fn name_of(item: &Item) -> Option<String> {
    let ident = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Macro(item) => item.ident.as_ref()?,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        Item::Union(item) => &item.ident,
        _ => return None,
    };
    Some(ident.to_string())
}

/// Each name that a `use` brings into scope, with its path.
fn flatten(tree: &UseTree, prefix: &[String]) -> Vec<(String, Segments)> {
    let join = |ident: &syn::Ident| -> Segments {
        let is_prefix = ident == "self" && !prefix.is_empty();
        prefix.iter().cloned().chain((!is_prefix).then(|| ident.to_string())).collect()
    };
    match tree {
        UseTree::Path(path) => flatten(&path.tree, &join(&path.ident)),
        UseTree::Group(group) => group.items.iter().flat_map(|it| flatten(it, prefix)).collect(),
        UseTree::Glob(_) => vec![("*".into(), prefix.to_vec())],
        UseTree::Rename(name) => vec![(name.rename.to_string(), join(&name.ident))],
        UseTree::Name(name) => {
            let path = join(&name.ident);
            vec![(path[path.len() - 1].clone(), path)]
        }
    }
}

/// Collects the paths in `tokens`. Unlike a syntax tree, tokens show the insides of macros too.
fn scan(tokens: TokenStream, paths: &mut Vec<Segments>) {
    // Neither a visibility nor code that a derive generates is an import.
    const IGNORED_AFTER: [&[&str]; 3] = [&["pub"], &["quote", "!"], &["quote_spanned", "!"]];
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let follows = |index: usize, words: &[&str]| {
        index >= words.len()
            && tokens[index - words.len()..index]
                .iter()
                .zip(words)
                .all(|(a, b)| a.to_string() == *b)
    };
    let mut path = Segments::new();
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(_) if IGNORED_AFTER.iter().any(|words| follows(index, words)) => {}
            TokenTree::Group(group) => scan(group.stream(), paths),
            TokenTree::Ident(word) if word == "use" => {
                let rest = tokens[index + 1..].iter().take_while(|it| it.to_string() != ";");
                let uses = syn::parse2(rest.cloned().collect()).map(|tree| flatten(&tree, &[]));
                paths.extend(uses.into_iter().flatten().map(|(_, path)| path));
            }
            TokenTree::Ident(word) => {
                if !follows(index, &[":", ":"]) {
                    paths.push(std::mem::take(&mut path));
                }
                path.push(word.to_string());
            }
            _ => {}
        }
    }
    paths.push(path);
}

/// The shortest chain of imports that leads from `start` back to it.
fn ring_through<'a>(graph: &Graph<'a>, start: &'a Path) -> Option<Vec<&'a Path>> {
    let (mut chains, mut seen) = (vec![vec![start]], BTreeSet::new());
    let mut next = 0;
    while let Some(chain) = chains.get(next).cloned() {
        for &file in &graph[chain[chain.len() - 1]] {
            let longer = [&chain[..], &[file]].concat();
            if file == start {
                return Some(longer);
            }
            chains.extend(seen.insert(file).then_some(longer));
        }
        next += 1;
    }
    None
}

/// Rings of the crate whose root is `root`, so that every file that is in a ring is named.
fn rings(root: &Path) -> Vec<String> {
    let (src, mut modules) = (root.parent().unwrap(), Crate::default());
    modules.load(Segments::new(), root, src);
    let (graph, mut named, mut rings) = (modules.graph(), BTreeSet::new(), Vec::new());
    for &file in graph.keys() {
        if let Some(ring) = ring_through(&graph, file).filter(|_| !named.contains(file)) {
            let names = ring.iter().map(|file| file.strip_prefix(src).unwrap().to_string_lossy());
            rings.push(names.collect::<Vec<_>>().join(" -> "));
            named.extend(ring);
        }
    }
    rings
}

#[test]
fn no_crate_has_a_ring_of_imports() {
    // Cargo runs a test in the folder of its package.
    let workspace = Path::new("..");
    let list =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    let crates = list(workspace.join("crates"));
    let mut found = Vec::new();
    for package in crates.chain(["xtask", "benches"].map(|name| workspace.join(name))) {
        let programs = list(package.join("src/bin")).map(|folder| folder.join("main.rs"));
        let roots = programs.chain(["src/lib.rs", "src/main.rs"].map(|root| package.join(root)));
        let roots: Vec<PathBuf> = roots.filter(|root| root.exists()).collect();
        assert!(!roots.is_empty(), "{package:?} has no root file");
        for root in roots {
            let name = root.strip_prefix(workspace).unwrap().display();
            found.extend(rings(&root).iter().map(|ring| format!("{name}: {ring}")));
        }
    }
    assert!(found.is_empty(), "these files import each other:\n{}", found.join("\n"));
}

/// The rings of a crate in which `a.rs` imports `b/c.rs`, which has the code `c`.
fn rings_with(c: &str) -> Vec<String> {
    let src = tempfile::tempdir().unwrap();
    fs::create_dir(src.path().join("b")).unwrap();
    for (file, code) in [
        ("lib.rs", "mod a; mod b; pub use a::A; pub use b::*;"),
        ("a.rs", "pub struct A(crate::C);"),
        ("b/mod.rs", "mod c; pub use self::c::C;"),
        ("b/c.rs", &format!("pub struct C; {c}")),
    ] {
        fs::write(src.path().join(file), code).unwrap();
    }
    rings(&src.path().join("lib.rs"))
}

#[test]
fn a_ring_is_found_through_any_form_of_path() {
    for code in [
        "use crate::A;",
        "use crate::a::{self as other};",
        "use super::super::a::*;",
        "fn f(_: crate::a::A) {}",
        "fn f() { use crate::{A, C}; }",
        "fn f() { dbg!(crate::A::new()); }",
    ] {
        assert_eq!(rings_with(code), ["a.rs -> b/c.rs -> a.rs"], "{code}");
    }
}

#[test]
fn tests_docs_and_other_crates_make_no_ring() {
    for code in [
        "#[cfg(test)] mod tests { use crate::A; }",
        "/// [`crate::A`]\npub(crate) fn f() {}",
        "fn f() { quote! { use crate::A; } }",
        "pub use crate::A; enum E { A }",
        "use other::A; fn f(_: other::a::A) {}",
    ] {
        assert_eq!(rings_with(code), [""; 0], "{code}");
    }
}
