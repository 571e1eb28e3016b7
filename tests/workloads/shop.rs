// One thread blocks and another computes.
use std::io::Read;

struct Queue<T>(T);

impl<T> Queue<T> {
    #[inline(always)]
    fn poll(&self) {
        println!("ready");
        std::hint::black_box(std::io::stdin().read(&mut [0]).is_ok()); // line: poll
    }

    #[inline(never)]
    fn take(&self) {
        self.poll(); // line: take
    }
}

#[inline(never)]
fn tally() {
    for i in 0..100000 {
        std::hint::black_box(i);
    }
}

fn main() {
    std::thread::spawn(|| loop {
        tally()
    });
    std::hint::black_box(Queue(1u8)).take();
    std::process::exit(0);
}
