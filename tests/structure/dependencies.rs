//! What the crates of the workspace may depend on.

#[test]
fn no_dependency_is_a_prerelease() {
    let lines = include_str!("../../Cargo.lock").lines();
    let versions: Vec<_> = lines.filter_map(|line| line.strip_prefix("version = \"")).collect();
    // What follows a plus sign only describes the build.
    let is_prerelease = |version: &&&str| version.split('+').next().unwrap().contains('-');
    assert!(versions.len() > 50, "Cargo.lock is not laid out as expected");
    assert_eq!(versions.iter().find(is_prerelease), None);
}
