//! Who may write to a path, and what others see of it.

use std::ops::ControlFlow;
use std::{fs, thread};

use clknn::ndarray::array;
use clknn::{Collection, ErrorKind, Metric, NewRows};

use crate::support::{FORMAT_1, Site, assert_error, assert_invalid, holding, uniform};

#[test]
fn open_makes_a_missing_file_and_holds_an_old_one_to_its_options() {
    let site = Site::new();
    assert_error(site.open().build(), ErrorKind::Io, "a new collection needs its dimensions");
    assert_error(site.open().columns(2).read_only(true).build(), ErrorKind::Io, "a.clknn");
    assert_invalid(site.open().columns(2).metric(Metric::Hamming).build(), "packed in u8");
    assert!(site.names().is_empty());
    let made = site.open().columns(2).element::<i8>().metric(Metric::Dot).build().unwrap();
    made.close().unwrap();
    for is_read_only in [false, true] {
        let open = || site.open().read_only(is_read_only);
        assert_invalid(open().columns(3).build(), "has 2 dimensions, and not 3");
        assert_invalid(open().element::<f32>().build(), "holds i8, and not f32");
        assert_invalid(open().metric(Metric::Cosine).build(), "the metric dot, and not cosine");
        assert_eq!(open().columns(2).build().unwrap().element(), "i8");
    }
    fs::write(&site.path, "Dear diary, today I searched.").unwrap();
    assert_invalid(site.open().columns(2).build(), "not a clknn collection");
    assert_eq!((site.names().len(), site.path.metadata().unwrap().len()), (1, 29));
}

#[test]
fn a_closed_or_read_only_collection_is_searched_and_not_changed() {
    let (site, row) = (Site::new(), array![[1_f32]]);
    let closed = site.open().columns(1).build().unwrap();
    closed.add(&row).and_then(|_| closed.close()).and_then(|()| closed.close()).unwrap();
    let mapped = site.open().read_only(true).build().unwrap();
    for (collection, cause) in [(closed, "is closed"), (mapped, "opened read-only")] {
        assert_invalid(collection.add(&row), cause);
        assert_invalid(collection.upsert(NewRows::new(&row).ids(&[0])), cause);
        assert_invalid(collection.remove(&[0]), cause);
        assert_eq!(collection.search(&row, 1).unwrap().indices(), array![[0]]);
        collection.save(&site.path).unwrap();
    }
}

#[test]
fn a_path_that_is_open_refuses_another_writer_and_any_save() {
    let (site, other) = (Site::new(), holding(&uniform(1, 3, 2)));
    let open = site.open().columns(2).build().unwrap();
    open.add(&uniform(2, 5, 2)).unwrap();
    let mut paths = vec![site.path.clone()];
    #[cfg(unix)]
    {
        paths.push(site.path.with_file_name("link.clknn"));
        std::os::unix::fs::symlink(&paths[0], &paths[1]).unwrap();
    }
    for path in paths {
        assert_error(
            Collection::open(open.engine(), &path).build(),
            ErrorKind::Locked,
            "another writer",
        );
        for refused in [other.save(&path), other.save_overwriting(&path), open.save(&path)] {
            assert_error(refused, ErrorKind::Locked, "open for writing");
        }
        assert_eq!(Collection::load(open.engine(), &path).unwrap().len(), 5);
    }
    drop(open);

    let mut late = None;
    let open_meanwhile = |_| {
        late.get_or_insert_with(|| site.open().build().unwrap());
        ControlFlow::Continue(())
    };
    assert_error(other.save_with_progress(&site.path, open_meanwhile), ErrorKind::Locked, "open");
    assert_eq!(late.unwrap().len(), 5);
}

#[test]
fn a_save_refuses_a_file_that_has_changed_since_it_was_loaded_or_saved() {
    let (site, row) = (Site::new(), uniform(1, 1, 2));
    let saver = holding(&row);
    saver.save(&site.path).unwrap();
    let changes: [&dyn Fn(); 4] = [
        &|| holding(&uniform(2, 1, 2)).save(&site.path).unwrap(),
        &|| _ = site.open().build().unwrap().add(&row).unwrap(),
        &|| site.kill_after(|open| _ = open.add(&row).unwrap()),
        &|| fs::write(&site.path, "something else").unwrap(),
    ];
    for change in changes {
        let (loaded, mapped) = (site.load().unwrap(), site.open().read_only(true).build().unwrap());
        site.open().build().unwrap().close().unwrap();
        saver.save(&site.path).unwrap();
        change();
        for stale in [&saver, &loaded, &mapped] {
            assert_error(stale.save(&site.path), ErrorKind::Conflict, "has changed since");
        }
        saver.save_overwriting(&site.path).unwrap();
        assert_eq!(site.load().unwrap().to_bytes().unwrap(), saver.to_bytes().unwrap());
    }
    site.kill_after(|open| _ = open.add(&row).unwrap());
    site.load().unwrap().save(&site.path).unwrap();
    assert_eq!((site.load().unwrap().len(), site.names().len()), (2, 1));
    fs::remove_file(&site.path).unwrap();
    saver.save(&site.path).unwrap();
}

#[test]
fn savers_who_load_again_after_a_refusal_lose_nothing() {
    let (site, row) = (Site::new(), uniform(1, 1, 2));
    holding(&row).save(&site.path).unwrap();
    let add_one = |own: i64| loop {
        let loaded = site.load().unwrap();
        loaded.add(NewRows::new(&row).labels(&[own])).unwrap();
        match loaded.save(&site.path) {
            Ok(()) => return,
            refused => assert_error(refused, ErrorKind::Conflict, "has changed"),
        }
    };
    thread::scope(|scope| {
        (0..4).for_each(|own| drop(scope.spawn(move || (0..10).for_each(|_| add_one(own)))))
    });
    assert_eq!((site.load().unwrap().len(), site.names().len()), (41, 1));
}

#[test]
fn a_log_does_not_count_beside_another_file() {
    let site = Site::new();
    site.open().columns(2).build().unwrap();
    site.kill_after(|open| _ = open.add(&uniform(1, 9, 2)).unwrap());
    fs::write(&site.path, FORMAT_1).unwrap();
    assert_eq!(site.load().unwrap().to_bytes().unwrap(), FORMAT_1);
    site.kill_after(|open| _ = open.remove(&[2]).unwrap());
    assert_eq!(site.load().unwrap().ids(), [5, 1 << 40]);
}

#[cfg(unix)]
#[test]
fn a_writer_whose_files_were_deleted_leaves_the_next_one_alone() {
    let (site, row) = (Site::new(), uniform(1, 1, 2));
    let old = site.open().columns(2).build().unwrap();
    old.add(&row).unwrap();
    site.names().iter().for_each(|name| fs::remove_file(site.path.with_file_name(name)).unwrap());
    let new = site.open().columns(2).build().unwrap();
    new.add(&uniform(2, 4, 2)).unwrap();
    assert_error(old.add(&row), ErrorKind::Io, "moved or deleted");
    drop(old);
    assert_eq!(site.load().unwrap().len(), 4);
    assert_error(site.open().build(), ErrorKind::Locked, "another writer");
}

#[cfg(unix)]
#[test]
fn a_writer_takes_no_change_that_its_files_would_not_keep() {
    let (site, row) = (Site::new(), uniform(1, 1, 2));
    let open = site.open().columns(2).build().unwrap();
    open.add(&row).unwrap();
    fs::remove_file(site.log()).unwrap();
    assert_error(open.add(&row), ErrorKind::Io, "moved or deleted");
    open.close().unwrap();
    assert_eq!(site.load().unwrap().ids(), [0]);

    let open = site.open().build().unwrap();
    open.add(&row).unwrap();
    fs::write(&site.path, FORMAT_1).unwrap();
    assert_error(open.add(&row), ErrorKind::Io, "were replaced");
    assert_error(open.close(), ErrorKind::Io, "were replaced");
    assert_eq!(site.load().unwrap().to_bytes().unwrap(), FORMAT_1);
}

#[cfg(unix)]
#[test]
fn the_log_is_as_private_as_its_file() {
    use std::os::unix::fs::PermissionsExt;

    let site = Site::new();
    fs::write(&site.path, FORMAT_1).unwrap();
    fs::set_permissions(&site.path, fs::Permissions::from_mode(0o640)).unwrap();
    let open = site.open().build().unwrap();
    open.remove(&[2]).unwrap();
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&site.log()), 0o640);
    open.close().unwrap();
    assert_eq!(mode(&site.path), 0o640);
}
