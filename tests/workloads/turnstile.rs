// Four threads queue on a Mutex whose holder sleeps.
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

static GATE: Mutex<()> = Mutex::new(());

#[inline(never)]
fn pass_gate() {
    let _guard = GATE.lock().unwrap();
    thread::sleep(Duration::from_millis(20));
}

fn main() {
    for _ in 0..3 {
        thread::spawn(|| loop {
            pass_gate()
        });
    }
    println!("ready");
    loop {
        pass_gate()
    }
}
