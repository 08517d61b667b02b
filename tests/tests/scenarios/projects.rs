use memd_tests::{Home, Transcript, days_ago, texts};

fn repository(home: &Home, folder: &str) -> String {
    home.git(folder, &["init"]);
    home.git(folder, &["commit", "--allow-empty", "-m", folder]);
    home.folder(folder)
}

#[test]
fn worktrees_subfolders_clones_and_renames_are_one_project_and_namesakes_are_not() {
    let home = Home::running("");
    let (ours, namesake) = (repository(&home, "a/api"), repository(&home, "b/api"));
    home.add("Ours", &["--project", &ours]);
    home.add("Theirs", &["--project", &namesake]);
    home.add("Everywhere", &["--global"]);
    let listed = |folder: &str| texts(&home.json(&["list", "--project", &home.folder(folder)]));

    home.git("a/api", &["worktree", "add", "../tree"]);
    home.git("a", &["clone", "api", "clone"]);
    for folder in ["a/api/src/deep", "a/tree", "a/clone"] {
        assert_eq!(listed(folder), ["Everywhere", "Ours"], "{folder}");
    }
    std::fs::rename(&ours, home.path("renamed")).unwrap();
    assert_eq!(listed("renamed"), ["Everywhere", "Ours"]);
    assert_eq!(listed("b/api"), ["Everywhere", "Theirs"]);
    assert_eq!(listed("elsewhere"), ["Everywhere"]);

    std::fs::remove_dir_all(&namesake).unwrap();
    assert_eq!(texts(&home.json(&["list", "--project", &namesake])), ["Everywhere", "Theirs"]);
}

#[test]
fn a_session_follows_the_user_to_another_repository_but_not_a_shell_to_a_scratch_folder() {
    let home = Home::running("");
    let mut transcript = Transcript::new(&home, "main", &days_ago(1));
    transcript.human("hello");
    transcript.folder = home.folder("scratch");
    transcript.human("Remember: the shop opens in Oslo");
    transcript.folder = repository(&home, "code/blog");
    transcript.human("Remember: the blog is static");
    home.json(&["sync"]);
    assert_eq!(home.active(), ["The shop opens in Oslo"]);
    assert_eq!(texts(&home.json(&["list", "--project", &transcript.folder])), ["The blog is static"]);
}
