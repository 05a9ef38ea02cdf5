//! The source keeps the shape that ARCHITECTURE.md gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::UseTree;
use syn::visit::{self, Visit};

/// Each may import only the ones before it.
const LAYERS: [&str; 12] = [
    "domain",
    "providers",
    "config",
    "sender",
    "telemetry",
    "db",
    "services",
    "views",
    "workers",
    "http",
    "testkit",
    "cli",
];

/// A path from the crate's root, such as `["db", "queue"]`.
type ItemPath = Vec<String>;

/// Each file's module, and the paths within the crate that it names. Tests are left out.
type Imports = BTreeMap<ItemPath, Vec<ItemPath>>;

struct PathCollector<'a> {
    module: &'a [String],
    paths: Vec<ItemPath>,
}

impl PathCollector<'_> {
    /// A path into another crate comes out as one into this module, where it does no harm.
    fn add(&mut self, written: &[String]) {
        let mut path = self.module.to_vec();
        for segment in written {
            match segment.as_str() {
                "crate" => path.clear(),
                "super" => _ = path.pop(),
                "self" => {}
                _ => path.push(segment.clone()),
            }
        }
        self.paths.push(path);
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let extended = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&extended(&path.ident), &path.tree),
            UseTree::Name(name) => self.add(&extended(&name.ident)),
            UseTree::Rename(rename) => self.add(&extended(&rename.ident)),
            UseTree::Glob(_) => self.add(prefix),
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_tree(prefix, tree);
                }
            }
        }
    }
}

impl Visit<'_> for PathCollector<'_> {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter();
        let written: Vec<String> = segments.map(|segment| segment.ident.to_string()).collect();
        if written[0] == "crate" || written[0] == "super" {
            self.add(&written);
        }
        visit::visit_path(self, path);
    }

    // A module inside a file holds that file's tests.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    // `pub(super)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn read_folder(folder: &Path, parent: &[String], imports: &mut Imports) {
    for entry in folder.read_dir().unwrap() {
        let file = entry.unwrap().path();
        let name = file.file_stem().unwrap().to_str().unwrap().to_owned();
        let module = match name.as_str() {
            "tests" | "main" | "lib" => continue,
            "mod" => parent.to_vec(),
            _ => [parent, &[name]].concat(),
        };

        if file.is_dir() {
            read_folder(&file, &module, imports);
        } else if file.extension().is_some_and(|extension| extension == "rs") {
            let source = std::fs::read_to_string(&file).unwrap();
            let mut collector = PathCollector {
                module: &module,
                paths: Vec::new(),
            };
            collector.visit_file(&syn::parse_file(&source).unwrap());
            imports.insert(module.clone(), collector.paths);
        }
    }
}

/// The module that defines an item. It follows a name that a module only passes on.
fn home_of(item: &[String], imports: &Imports) -> ItemPath {
    let is_module = |length: &usize| imports.contains_key(&item[..*length]);
    let length = (0..=item.len()).rev().find(is_module).unwrap_or(0);
    let (module, rest) = item.split_at(length);

    let named_there = imports.get(module).into_iter().flatten();
    let mut passed_on =
        named_there.filter(|path| path.len() > length + 1 && path.starts_with(module));
    match passed_on
        .find(|path| path.last() == rest.first() && imports.contains_key(&path[..=length]))
    {
        Some(path) => home_of(path, imports),
        None => module.to_vec(),
    }
}

/// Each module with a module that it imports from.
fn dependencies() -> BTreeSet<(ItemPath, ItemPath)> {
    let mut imports = Imports::new();
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    read_folder(&src, &[], &mut imports);

    let mut dependencies = BTreeSet::new();
    for (module, paths) in &imports {
        for path in paths {
            dependencies.insert((module.clone(), home_of(path, &imports)));
        }
    }
    let known = (vec!["services".into()], vec!["config".into()]);
    assert!(
        dependencies.contains(&known),
        "the source was not understood"
    );
    dependencies
}

#[test]
fn imports_point_one_way_through_the_layers() {
    let layer = |module: &ItemPath| LAYERS.iter().position(|name| *name == module[0]).unwrap();
    for (importer, imported) in dependencies() {
        if !imported.is_empty() {
            assert!(
                layer(&imported) <= layer(&importer),
                "{importer:?} imports {imported:?}"
            );
        }
    }
}

#[test]
fn the_test_provider_shares_no_code_with_the_service() {
    let test_provider = ["testkit".to_owned(), "provider".to_owned()];
    for (importer, imported) in dependencies() {
        if importer.starts_with(&test_provider) {
            assert!(
                imported.starts_with(&test_provider),
                "{importer:?} imports {imported:?}"
            );
        }
    }
}

#[test]
fn the_files_and_folders_of_one_folder_form_no_circle() {
    // Where the paths of two modules part, one neighbour imports another.
    let mut between_neighbours = BTreeSet::new();
    for (importer, imported) in dependencies() {
        if let Some(fork) = importer.iter().zip(&imported).position(|(a, b)| a != b) {
            between_neighbours.insert((importer[..=fork].join("/"), imported[..=fork].join("/")));
        }
    }

    // An import of something that imports nothing is in no circle. What cannot be peeled away is.
    loop {
        let importers: BTreeSet<String> =
            between_neighbours.iter().map(|(a, _)| a.clone()).collect();
        let before = between_neighbours.len();
        between_neighbours.retain(|(_, imported)| importers.contains(imported));
        if between_neighbours.len() == before {
            break;
        }
    }
    assert!(
        between_neighbours.is_empty(),
        "these are in a circle, or lead to one: {between_neighbours:#?}"
    );
}
