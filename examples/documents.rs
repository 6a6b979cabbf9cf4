//! A small document search for two customers. It adds documents, removes one, restarts, and answers.
//!
//! Run it with `cargo run --example documents`.

use std::error::Error;

use clknn::ndarray::Array2;
use clknn::{Collection, Engine, Metric, NewRows, Selector};

const DIMENSIONS: usize = 256;
const BAKERY: i64 = 1;
const GARAGE: i64 = 2;

/// Each document's id, its owner and its text. A service would keep the texts in its database.
const DOCUMENTS: [(usize, i64, &str); 5] = [
    (101, BAKERY, "how to change the oven temperature for rye bread"),
    (102, BAKERY, "opening hours on public holidays"),
    (201, GARAGE, "how to change the oil"),
    (202, GARAGE, "change the oil and the oil filter of a diesel van"),
    (203, GARAGE, "winter tyres and their storage"),
];

/// Counts each text's words in hashed buckets. A service would call an embedding model here.
fn embed(texts: &[&str]) -> Array2<f32> {
    let mut rows = Array2::zeros((texts.len(), DIMENSIONS));
    for (row, text) in texts.iter().enumerate() {
        for word in text.split_whitespace() {
            let bucket = word.bytes().fold(0, |sum, byte| (31 * sum + byte as usize) % DIMENSIONS);
            rows[[row, bucket]] += 1.0;
        }
    }
    rows
}

/// The id of the owner's document that best fits the question.
fn ask(documents: &Collection, owner: i64, question: &str) -> clknn::Result<usize> {
    let found = documents.query(&embed(&[question])).same_label(&[owner]).nearest(1)?;
    Ok(found.indices()[[0, 0]])
}

fn main() -> Result<(), Box<dyn Error>> {
    let (engine, folder) = (Engine::new(Selector::from_env()?)?, tempfile::tempdir()?);
    let (path, question) = (folder.path().join("documents.clknn"), "how to change the oil");

    // The first start makes the file. Each change is on the disk when its call returns.
    let start =
        || Collection::open(&engine, &path).columns(DIMENSIONS).metric(Metric::Cosine).build();
    let documents = start()?;
    for (id, owner, text) in DOCUMENTS {
        documents.add(NewRows::new(&embed(&[text])).ids(&[id]).labels(&[owner]))?;
    }
    assert_eq!(ask(&documents, GARAGE, question)?, 201);
    documents.remove(&[201])?;
    documents.close()?;

    let documents = start()?;
    let answers = [ask(&documents, GARAGE, question)?, ask(&documents, BAKERY, question)?];
    assert_eq!(answers, [202, 101]);
    println!("After the restart, {} documents answer {question:?}:", documents.len());
    for (id, owner, text) in DOCUMENTS.iter().filter(|(id, ..)| answers.contains(id)) {
        println!("  for customer {owner}, document {id}: {text}");
    }
    Ok(())
}
