# The upgrade steps of CHANGELOG.md, as edits of the released commit's Rust tests and examples.

# `Collection::remove` returns a `Result`.
s/\b(collection|documents)\.remove\(([^()]|\(\))*\)/&.unwrap()/
