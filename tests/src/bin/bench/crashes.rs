//! Kills, power cuts and a full disk. The last two need root, for a loop device.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use memd_tests::{Home, Ledger, Models, PURGE, STEPS};

/// Works until the daemon is killed, at a random moment.
fn work_until_killed(home: &mut Home, ledger: &mut Ledger) {
    std::thread::scope(|threads| {
        let killer = threads.spawn(|| {
            std::thread::sleep(Duration::from_micros(rand::random_range(0..400_000)));
            home.signal(libc::SIGKILL);
        });
        while !killer.is_finished() {
            ledger.say(home);
            match rand::random_range(0..10) {
                0 => drop(home.run(&["dream", "--force"], "")),
                1 => drop(home.run(PURGE, "")),
                2 => drop(home.run(&["backup"], "")),
                3..6 => drop(ledger.sync(home)),
                _ => drop(ledger.add(home)),
            }
        }
    });
    home.stop(libc::SIGKILL);
}

pub fn kills(count: usize) -> Result<()> {
    let (mut home, mut ledger) = (Home::running("[store]\nbackups = 2"), Ledger::default());
    ledger.add(&home);
    home.text(&["backup"]);
    for round in 0..count {
        work_until_killed(&mut home, &mut ledger);
        ledger.say(&home);
        ledger.delete_synced(&home)?;
        if round % 5 == 0 {
            let (step, command) = STEPS[round / 5 % STEPS.len()];
            home.crash_at(step, command);
        }
        home.start();
        ledger.audit(&home)?;
    }
    println!(
        "{count} kills at random moments and {} at named steps: {} are whole, and none is doubled",
        count.div_ceil(5),
        ledger.size()
    );
    Ok(())
}

fn run(program: &str, arguments: &[&str], paths: &[&Path]) -> Result<()> {
    let output = Command::new(program).args(arguments).args(paths).output()?;
    ensure!(output.status.success(), "{program} failed; it needs root: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// An ext4 image that is mounted as the data folder.
struct Disk {
    image: PathBuf,
    folder: PathBuf,
}

impl Disk {
    fn new(home: &Home) -> Result<Self> {
        let disk = Self { image: home.path("disk.img"), folder: home.path("memd") };
        std::fs::File::create(&disk.image)?.set_len(128 << 20)?;
        run("mkfs.ext4", &["-q", "-m", "0"], &[&disk.image])?;
        disk.mount().map(|()| disk)
    }

    /// The journal is not committed on a timer, so only what memd syncs is safe.
    fn mount(&self) -> Result<()> {
        run("mount", &["-o", "loop,commit=600"], &[&self.image, &self.folder])
    }

    /// A copy of the image, taken while it is mounted, has what a disk would have had.
    fn cut_power(&self) -> Result<()> {
        std::fs::copy(&self.image, self.image.with_extension("cut"))?;
        run("umount", &[], &[&self.folder])?;
        std::fs::rename(self.image.with_extension("cut"), &self.image)?;
        self.mount()
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = run("umount", &["--lazy"], &[&self.folder]);
    }
}

pub fn power_cuts(count: usize) -> Result<()> {
    let (mut home, mut ledger) = (Home::new("", Models::Absent), Ledger::default());
    let disk = Disk::new(&home)?;
    home.start();
    for _ in 0..count {
        ledger.say(&home);
        ensure!(ledger.add(&home) && ledger.sync(&home), "a write failed");
        work_until_killed(&mut home, &mut ledger);
        disk.cut_power()?;
        ledger.delete_synced(&home)?;
        home.start();
        ledger.audit(&home)?;
    }
    println!("{count} power cuts: {} are whole, and none is doubled", ledger.size());

    let fill = |name| ensure_full(std::fs::write(disk.folder.join(name), vec![1; 128 << 20]));
    fill("filler")?;
    ledger.say(&home);
    ensure!(!ledger.add(&home) && home.text(&["status"]).contains("the disk is full"), "a full disk went unnoticed");
    home.stop(libc::SIGKILL);
    fill("more")?;
    home.start();
    ensure!(
        home.text(&["search", "filler", "--in", "turns"]).contains("filler"),
        "memd does not answer on a full disk"
    );
    ["filler", "more"].into_iter().try_for_each(|name| std::fs::remove_file(disk.folder.join(name)))?;
    ensure!(ledger.add(&home), "memd did not resume");
    ledger.audit(&home)?;
    println!("a full disk: memd said so, answered, started again on it, and resumed");
    Ok(())
}

fn ensure_full(written: std::io::Result<()>) -> Result<()> {
    ensure!(written.is_err_and(|error| error.kind() == std::io::ErrorKind::StorageFull), "the disk did not fill");
    Ok(())
}
