use std::sync::Arc;
use std::thread;

use super::*;
use crate::opencl::faults::Faults;

#[test]
fn defines_come_first_and_files_keep_their_line_numbers() {
    let source = Source {
        files: vec![("a.cl", "first"), ("b.cl", "second")],
        defines: "#define WIDTH 8\n".to_owned(),
        ..Source::default()
    };
    let expected = "#define WIDTH 8\n#line 1 \"a.cl\"\nfirst\n#line 1 \"b.cl\"\nsecond\n";
    assert_eq!(source.text(), expected);
}

#[test]
fn a_source_is_built_once_however_many_threads_ask() {
    let (context, source) = (context(), source("add.cl", ADD));
    let programs = thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(|| context.program(&source).unwrap()));
        threads.map(|thread| thread.join().unwrap())
    });
    assert!(programs.iter().all(|program| Arc::ptr_eq(program, &programs[0])));

    let with_define = source.define("UNUSED", 1);
    assert!(!Arc::ptr_eq(&context.program(&with_define).unwrap(), &programs[0]));
}

#[test]
fn a_compile_error_gives_the_log_and_is_remembered() {
    let faults = Faults::watch();
    let (context, source) = (context(), source("bad.cl", "kernel void f() { misspelt = 1; }"));
    let first = assert_fails(context.program(&source), ErrorKind::Driver, "misspelt");
    assert!(first.to_string().contains("CL_BUILD_PROGRAM_FAILURE (-11) for bad.cl"), "{first}");

    let calls = faults.calls();
    assert_fails(context.program(&source), ErrorKind::Driver, &first.to_string());
    assert_eq!(faults.calls(), calls);
}

#[test]
fn a_rewrite_that_does_not_apply_is_unsupported() {
    let (context, plain) = (context(), source("add.cl", ADD));
    let rewritten = Source { rewrite_binary: Some(&[("no such text", "")]), ..plain.clone() };
    context.program(&plain).unwrap();
    assert_fails(context.program(&rewritten), ErrorKind::Unsupported, "the program binary");
}

#[test]
fn replacements_apply_in_turn_and_only_to_text() {
    use crate::opencl::source::rewrite;
    let replacements = &[("// ", ""), ("sm_90", "sm_90a")];
    assert_eq!(rewrite(b"sm_90 // a // b".to_vec(), replacements).unwrap(), "sm_90a a b");
    assert_fails(rewrite(b"// sm_80".to_vec(), replacements), ErrorKind::Unsupported, "\"sm_90\"");
    assert_fails(rewrite(vec![0xff], replacements), ErrorKind::Unsupported, "not text");
}
