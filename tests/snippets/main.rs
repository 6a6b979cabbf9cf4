//! Runs the Rust snippets that `.ci/snippets` has taken from the README and the manual.
//!
//! A page has a test here only if its snippets use names that the page leaves to the reader.

// A snippet may show a value without using it, and a page's name becomes that of its test.
#![allow(unused, non_snake_case)]

#[path = "../conformance/support/mod.rs"]
mod support;

type Outcome = Result<(), Box<dyn std::error::Error>>;

macro_rules! snippets {
    ($page:literal) => {
        include!(concat!(env!("CLKNN_SNIPPETS"), "/", $page))
    };
}

macro_rules! self_contained {
    ($test:ident, $page:literal) => {
        #[test]
        fn $test() -> Outcome {
            snippets!($page);
            Ok(())
        }
    };
}

include!(concat!(env!("CLKNN_SNIPPETS"), "/self_contained.rs"));

#[test]
fn README_md() -> Outcome {
    let (points, queries) = support::data::normal::<f32>(1, 100, 5, 3);
    snippets!("README.md");
    Ok(())
}

#[test]
fn docs_interop_md() -> Outcome {
    use clknn::ocl::{Buffer, Context, Event, Queue};

    // PoCL shows no device to a second thread while it starts, and the library's listing waits.
    clknn::devices();
    let context = Context::builder().build()?;
    let queue = Queue::new(&context, context.devices()[0], None)?;
    let (rows, columns, k) = (3, 1, 1);
    let points = Buffer::<f32>::builder().queue(queue.clone()).len(rows * columns).build()?;
    let indices = Buffer::<u32>::builder().queue(queue.clone()).len(rows * k).build()?;
    let distances = Buffer::<f64>::builder().queue(queue.clone()).len(rows * k).build()?;
    let mut filled = Event::empty();
    points.write(&[0.0, 1.0, 3.0][..]).enew(&mut filled).enq()?;

    snippets!("docs/interop.md");

    let mut found = vec![0; rows * k];
    indices.read(&mut found).enq()?;
    assert_eq!(found, [1, 0, 1]);
    Ok(())
}

#[test]
fn docs_testing_md() {
    use support::data::normal;
    use support::{Case, sized};

    let seed = 1;
    snippets!("docs/testing.md");
}
