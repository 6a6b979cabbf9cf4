use crate::support::Folder;

fn tables() -> Folder {
    let folder = Folder::new();
    folder.write(
        "cities.csv",
        "name,x,y\n\"Washington, \"\"DC\"\"\",0,0\nTrue,10,0\n,0,10\n7.0,10,10\n",
    );
    folder.write(
        "shops.csv",
        "Shops of the year\nshop;staff;east;north\nmill;5;9;0\n;;;\n007;2;0;1\n",
    );
    folder.write("plain.csv", "10.0,9.0\n0.0,9.0\n");
    folder
}

const JOIN: &str = "search cities.csv shops.csv -k 1 --query-columns east,north";

#[test]
fn two_tables_are_joined_by_their_own_columns_and_names() {
    let folder = tables();
    let washington = "\"Washington, \"\"DC\"\"\"";
    for (flags, lines) in [
        ("--columns x,y", "0,0,1,1.0\n1,0,0,1.0\n".to_owned()),
        ("--id-column name,shop", format!("mill,0,True,1.0\n007,0,{washington},1.0\n")),
        ("--id-column NAME", format!("0,0,True,1.0\n1,0,{washington},1.0\n")),
        ("--id-column shop --columns x,y", "mill,0,1,1.0\n007,0,0,1.0\n".to_owned()),
        (
            "--id-column name,shop --rows 1",
            format!("mill,0,{washington},9.0\n007,0,{washington},1.0\n"),
        ),
        (
            "--id-column name,shop --skip-invalid",
            format!("mill,0,True,1.0\n007,0,{washington},1.0\n"),
        ),
    ] {
        assert_eq!(
            folder.run(&format!("{JOIN} {flags}")),
            format!("query,rank,index,distance\n{lines}"),
            "{flags}"
        );
    }
    folder.write("none.csv", "shop,x,y\n");
    assert_eq!(
        folder.run("search cities.csv none.csv -k 1 --id-column name,shop").lines().count(),
        1
    );
    let printed = folder.run("search cities.csv plain.csv -k 1 --id-column name");
    assert!(printed.ends_with("0,0,7.0,1.0\n1,0,,1.0\n"), "{printed}");
}

#[test]
fn points_that_search_each_other_have_their_names_on_both_sides() {
    let folder = Folder::new();
    folder.write("a.csv", "id,x\nfirst,0\nsecond,1\n");
    folder.write("b.csv", "x,id\n5,far\n");
    let run = |command: &str| folder.run(&format!("{command} --id-column id"));
    assert!(run("graph a.csv b.csv -k 1").ends_with("second,0,first,1.0\nfar,0,second,4.0\n"));
    assert_eq!(run("radius a.csv -r 1 --pairs"), "first,second\nfirst,second\n");
    assert_eq!(
        run("clusters a.csv b.csv -r 1 --min-points 2"),
        "point,cluster\nfirst,first\nsecond,first\nfar,\n"
    );
}

#[test]
fn names_that_cannot_be_printed_are_refused() {
    let folder = tables();
    folder.fails(
        &format!("{JOIN} --columns x,y --id-column town"),
        1,
        "no column is named \"town\"",
    );
    folder.fails(&format!("{JOIN} --id-column name,name"), 1, "shops.csv: no column is named");
    folder.fails(&format!("{JOIN} --id-column name --indices i.npy"), 2, "stdout");
    folder.fails("graph plain.csv -k 1 --id-column name", 1, "needs a table with a header");
    folder.fails("graph cities.csv -k 1 --id-column name,shop", 2, "a second only");
    folder.fails("graph plain.csv -k 1 --query-columns 0", 2, "needs a file of queries");
}
