//! A link can be saved, and repeated without its project.

use std::fs;
use std::path::Path;

use object::{Object, ObjectSection};

use crate::board;
use crate::support::Project;

#[test]
fn a_replay_gives_the_bytes_of_a_build_with_the_same_options() {
    let project = board::firmware("saved");
    let plain = fs::read(project.outline("build --no-sharing").executable()).unwrap();
    let build = || project.outline("build").share_everything();
    let shared = fs::read(build().shared_executable()).unwrap();
    // The program is fresh, and its link must be saved all the same.
    build().arg("--save-link").arg("my links").succeeds();

    let elsewhere = Project::new("replayed");
    fs::rename(project.root.join("my links"), elsewhere.root.join("links")).unwrap();
    fs::remove_dir_all(&project.root).unwrap();
    let replay = |flags: &str| {
        let run = elsewhere
            .outline("replay links -v -o program")
            .words(flags)
            .succeeds();
        run.says("Phase optimise took")
            .says("s, peak memory ")
            .says("Outlined program: ");
        fs::read(elsewhere.root.join("program")).unwrap()
    };
    assert!(replay("") == shared);
    assert!(replay("--no-sharing --set share-everything=false --set rounds=3") == plain);
}

/// Its sections, but for the record of the options, in which each limit differs.
fn without_record(program: &Path) -> Vec<Vec<u8>> {
    let bytes = fs::read(program).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let sections = file
        .sections()
        .filter(|it| it.name() != Ok(".comment.outline"));
    sections.map(|it| it.data().unwrap().to_vec()).collect()
}

#[test]
fn a_limit_on_rewrites_takes_them_one_by_one() {
    let project = board::firmware("bisect");
    let build = project.outline("build --save-link links");
    let whole = without_record(&build.shared_executable());
    let replay = |limit: usize| {
        let line = format!("replay links -v -o program --set rewrite-limit={limit}");
        let run = project.outline(&line).succeeds();
        (run, without_record(&project.root.join("program")))
    };
    // The passes come first.
    let passes = [
        "code-settings",
        "defmt-numbers",
        "file-names",
        "formatting",
        "equal-functions",
        "inline",
        "small-results",
        "simplify",
        "sparse-constants",
        "text-tables",
        "panic-locations",
        "merge-functions",
        "sparse-statics",
        "routines",
    ];
    for (limit, pass) in passes.iter().enumerate() {
        let (run, _) = replay(limit);
        run.says(&format!("the pass `{pass}`"))
            .never_says(&format!("Phase {pass} "));
        passes[..limit]
            .iter()
            .for_each(|pass| _ = run.says(&format!("Phase {pass} ")));
    }
    let steps = [0, 1, 2, 3].map(|rewrites| replay(passes.len() + rewrites));
    steps[0].0.says("nothing shared");
    for pair in steps.windows(2) {
        pair[1].0.shares();
        assert!(pair[0].1 != pair[1].1 && pair[1].1 != whole);
    }
    assert!(replay(passes.len() + 2).1 == steps[2].1);
    assert!(replay(1_000_000).1 == whole);
}

#[test]
fn a_folder_without_exactly_one_link_is_explained() {
    let project = Project::new("no-link");
    project
        .outline("replay .")
        .fails_with("holds no saved link");
    project.write("a/link.json", "{");
    project.outline("replay .").fails_with("a/link.json");
    project.write("b/link.json", "{");
    project
        .outline("replay .")
        .fails_with("several links")
        .says("./b");
}
