//! Device listing and selectors, as a user of the library sees them.

use std::process::Command;
use std::{env, thread};

use clknn::{DeviceKind, ErrorKind, Selector, device_hints, devices};

/// Runs `check` in a new process with these variables, since drivers read them only once.
fn with_variables(variables: &[(&str, &str)], check: impl FnOnce()) {
    const INSIDE: &str = "CLKNN_TEST_INSIDE";
    if env::var_os(INSIDE).is_some() {
        return check();
    }
    let test = thread::current().name().expect("the harness names threads by test").to_owned();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", &test])
        .env_remove("OCL_ICD_FILENAMES")
        .env_remove("OCL_ICD_VENDORS")
        .env(INSIDE, "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let (out, err) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && out.contains("1 passed"), "{out}{err}");
}

/// A folder that holds just these files.
#[cfg(target_os = "linux")]
fn folder(name: &str, files: &[(&str, &str)]) -> String {
    use std::fs;
    use std::path::Path;

    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    for (file, text) in files {
        fs::write(folder.join(file), text).unwrap();
    }
    folder.into_os_string().into_string().unwrap()
}

#[cfg(target_os = "linux")]
fn assert_only_the_host(hint: &str) {
    assert_eq!(devices().iter().map(clknn::Device::kind).collect::<Vec<_>>(), [DeviceKind::Host]);
    let hints = device_hints();
    assert!(hints[0].contains(hint) && hints[0].contains("pocl-opencl-icd"), "{hints:?}");
}

#[test]
fn opencl_devices_come_before_the_host() {
    let mut devices = devices();
    let host = devices.pop().unwrap();
    assert_eq!((host.kind(), host.selector()), (DeviceKind::Host, "host".parse().unwrap()));
    assert!(host.has_fp64() && host.compute_units() > 0 && host.unusable_reason().is_none());

    devices.retain(|device| device.unusable_reason().is_none());
    assert!(!devices.is_empty(), "this test needs an OpenCL device: {:?}", device_hints());
    for device in devices {
        assert_ne!(device.kind(), DeviceKind::Host);
        assert!(device.version().starts_with("OpenCL ") && !device.driver().is_empty());
        assert!(device.memory() > 0 && !device.name().contains('\0'), "{device:?}");
        assert_eq!(device.to_string(), format!("{} ({})", device.name(), device.platform()));
    }
}

#[test]
fn equal_devices_have_distinct_selectors_whichever_thread_lists_first() {
    with_variables(&[("POCL_DEVICES", "pthread pthread")], || {
        for listing in [(); 8].map(|()| thread::spawn(devices)) {
            let mut pocl = listing.join().unwrap();
            pocl.retain(|device| device.platform() == "Portable Computing Language");
            let [first, second] = &pocl[..] else { panic!("expected two PoCL devices: {pocl:?}") };
            assert_eq!((first.name(), first.kind()), (second.name(), DeviceKind::Cpu));
            assert_ne!(first.selector(), second.selector());
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_driver_the_hint_says_what_to_install() {
    with_variables(&[("OCL_ICD_VENDORS", &folder("no-driver", &[]))], || {
        assert_only_the_host("found no driver");
        assert!(device_hints().iter().any(|hint| hint.starts_with("OCL_ICD_VENDORS is set")));
    });
}

/// A library that cannot be opened, ahead of the real one, is as good as none.
#[cfg(all(target_os = "linux", feature = "dynamic-loader"))]
#[test]
fn with_no_loader_the_hint_says_what_to_install() {
    with_variables(&[("LD_LIBRARY_PATH", &folder("no-loader", &[("libOpenCL.so.1", "")]))], || {
        assert_only_the_host("ocl-icd-libopencl1");
    });
}

#[test]
fn selectors_round_trip_through_their_text() {
    for (text, canonical) in [
        ("AUTO", "auto"),
        (" gpu , Host,cpu", "gpu,host,cpu"),
        ("0,1", "0,1"),
        ("1:0", "1:0"),
        ("NVIDIA:2", "nvidia:2"),
        ("uuid:GPU-1A2B3C4D-5e", "uuid:1a2b3c4d5e"),
        ("pci:C1:00.0", "pci:0000:c1:00.0"),
        ("pci:00000001:0a:1f.7", "pci:0001:0a:1f.7"),
        ("name:gfx90a:sramecc+", "name:gfx90a:sramecc+"),
    ] {
        let selector: Selector = text.parse().unwrap();
        assert_eq!(selector.to_string(), canonical);
        assert_eq!(canonical.parse::<Selector>().unwrap(), selector);
    }
}

#[test]
fn a_malformed_selector_is_an_error_that_gives_the_grammar() {
    for text in ["", "cuda", "-1", "0,", ":0", "0:", "0:x", "name:", "uuid:xyz", "uuid:-", "pci:1"]
    {
        let error = text.parse::<Selector>().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains("name:TEXT"), "{error}");
    }
}

#[test]
fn the_variable_gives_a_selector() {
    with_variables(&[("CLKNN_DEVICE", "cpu,host")], || {
        assert_eq!(Selector::from_env().unwrap(), "cpu,host".parse().unwrap());
    });
}

#[test]
fn an_empty_variable_means_auto() {
    with_variables(&[("CLKNN_DEVICE", "")], || {
        assert_eq!(Selector::from_env().unwrap().to_string(), "auto");
    });
}

#[test]
fn a_malformed_variable_is_named() {
    with_variables(&[("CLKNN_DEVICE", "fastest")], || {
        let message = Selector::from_env().unwrap_err().to_string();
        assert!(message.starts_with("CLKNN_DEVICE: \"fastest\""), "{message}");
    });
}
