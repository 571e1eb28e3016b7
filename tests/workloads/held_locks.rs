// Threads that wait for locks which the main thread never gives up, and two that wait for no lock.
use std::sync::{Condvar, Mutex, RwLock};
use std::thread;

static MUTEX: Mutex<()> = Mutex::new(());
static WRITTEN: RwLock<()> = RwLock::new(());
static READ: RwLock<()> = RwLock::new(());
static JOBS: Mutex<()> = Mutex::new(());
static HAS_JOB: Condvar = Condvar::new();

fn start(name: &str, body: fn()) {
    thread::Builder::new().name(name.into()).spawn(body).unwrap();
}

fn main() {
    let _held = (MUTEX.lock(), WRITTEN.write(), READ.read());
    // The condition's counter is now 2, as is the word of a contended mutex.
    HAS_JOB.notify_one();
    HAS_JOB.notify_one();
    start("mutex", || drop(MUTEX.lock()));
    start("reader", || drop(WRITTEN.read()));
    start("writer", || drop(READ.write()));
    start("condvar", || drop(HAS_JOB.wait(JOBS.lock().unwrap())));
    start("parked", thread::park);
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}
