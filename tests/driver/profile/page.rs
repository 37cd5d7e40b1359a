//! The profile's page, as Chromium shows it.

use std::os::unix::fs::MetadataExt;

use ferry_tests::{Outcome, Sandbox};
use serde_json::{Value, json};

use super::WASTE_C;

/// A folder and a file in it.
const NAME: &str = r#"</script><img src=x onerror=alert(1)> &amp; 'é.c"#;
const COMMENT: &[u8] = b"// caf\xe9 </td><script>document.title = 'ran'</script> &lt; <!--";
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --user-data-dir=browser --window-size=1200,900 --dump-dom";

/// What `probe.js` saw on the page in the file `p.html`.
fn probe(sandbox: &Sandbox) -> Value {
    let probe = format!("<script>{}</script></body>", include_str!("probe.js"));
    sandbox.write("probed.html", sandbox.read("p.html").replace("</body>", &probe));
    let is_root = sandbox.path("p.html").metadata().unwrap().uid() == 0;
    let mut chromium = sandbox.command("chromium");
    chromium.args(FLAGS.split_whitespace()).args(is_root.then_some("--no-sandbox")).arg(sandbox.path("probed.html"));
    let outcome = Outcome::of(chromium.env("HOME", sandbox.path("")));
    let seen = outcome.stdout.split_once("<noframes>").and_then(|(_, rest)| rest.rsplit_once("</noframes>"));
    serde_json::from_str(seen.unwrap_or_else(|| panic!("the probe did not finish: {outcome:?}")).0).unwrap()
}

#[test]
fn the_page_shows_the_run_and_keeps_text_as_text() {
    let sandbox = Sandbox::default();
    let lines = WASTE_C
        .lines()
        .map(|line| if line == "  double sum = 0;" { [line.as_bytes(), COMMENT].concat() } else { line.into() });
    sandbox.write(NAME, lines.collect::<Vec<_>>().join(&b"\r\n"[..]));
    let mut build = sandbox.command("ferrycc");
    Outcome::of(build.args(["-O2", "-fopenmp", "--offload-arch=cpu", NAME, "-lm", "-o", "<b>"])).ended(false).unwrap();
    crate::succeeds(&sandbox, "mkdir run; cd run; OMP_NUM_THREADS=2 FERRY_PROFILE=../p.html '../<b>'");

    let seen = probe(&sandbox);
    assert_eq!((&seen["title"], &seen["strays"]), (&json!("Ferry profile: <b>"), &json!(0)));
    assert_eq!(seen["files"], json!([NAME]));
    assert_eq!(seen["line15"], "  double sum = 0;// café </td><script>document.title = 'ran'</script> &lt; <!--");
    let kinds = ["one-thread", "on-host", "sent-again", "allocated-again", "allocated-again", "round-trip"];
    assert_eq!(seen["findings"].as_array().unwrap().len(), kinds.len(), "{seen}");
    assert!(kinds.iter().all(|kind| seen["findings"].as_array().unwrap().contains(&json!(kind))), "{seen}");
    assert_eq!(seen["places"], json!(["device 0 (cpu)", "host"]));
    assert_eq!(seen["lanes"], json!(["kernels", "copies to device", "copies to host", "memory ≤ 16 kB", "kernels"]));
    assert_eq!(seen["drawn"], json!(["kernel", "memory", "to-device", "to-host"]));

    // The slow kernel is at line 26. Folders are left out of a directive's place.
    let (_, name) = NAME.split_once('/').unwrap();
    assert!(seen["tip"].as_str().unwrap().starts_with(&format!("{name}:26\ntarget\n")), "{seen}");
    assert_eq!(seen["clicked"], json!(["26", "1×"]));
    assert_eq!(seen["zoom"], json!({"drag": true, "back": true}));
    assert_eq!(seen["mostSent"], json!([format!("{name}:17"), "160 kB"]));
}
