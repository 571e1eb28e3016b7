// One thread blocks and another computes.
use std::io::Read;

struct Queue<T>(T);

// std::hint::black_box is newer than Debian 12's rustc.
#[inline(always)]
fn opaque<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

impl<T> Queue<T> {
    #[inline(always)]
    fn poll(&self) {
        println!("ready");
        opaque(std::io::stdin().read(&mut [0]).is_ok()); // line: poll
    }

    #[inline(never)]
    fn take(&self) {
        self.poll(); // line: take
    }
}

#[inline(never)]
fn tally() {
    for i in 0..100000 {
        opaque(i);
    }
}

fn main() {
    std::thread::spawn(|| loop {
        tally()
    });
    Queue(opaque(1u8)).take();
    std::process::exit(0);
}
