//! Options and statistics as a user types and reads them.

use std::process::Command;

use rankwire_sieve::{Mode, Options, SievedFile, Stats};

use crate::ram::Ram;
use crate::{Result, message, strided};

#[test]
fn printed_options_set_the_same_options() -> Result {
    let reads = Options::new().with_read_mode(Mode::Never).with_read_buffer(1209).with_read_gap(0);
    let options = reads
        .with_write_mode(Mode::Always)
        .with_write_buffer(3 << 30)
        .with_write_gap(1 << 40)
        .with_atomic(true);
    let text = options.to_string();
    assert_eq!(
        Options::from_variables(text.split(' ').filter_map(|pair| pair.split_once('=')))?,
        options
    );
    Ok(())
}

#[test]
fn sizes_are_read_as_people_write_them() -> Result {
    for value in ["524288", "512KiB", "512 kib", " 512K ", "512KB", "0.5MiB"] {
        let options =
            Options::from_variables([("RANKWIRE_READ_GAP", value), ("RANKWIRE_ATOMIC", "")])?;
        assert_eq!(options, Options::new().with_read_gap(512 << 10), "{value}");
    }
    Ok(())
}

#[test]
fn a_bad_value_is_an_error_that_names_the_option() -> Result {
    for (name, value) in [
        ("RANKWIRE_READ_BUFFER", "0"),
        ("RANKWIRE_WRITE_BUFFER", "lots"),
        ("RANKWIRE_WRITE_BUFFER", "1,5MiB"),
        ("RANKWIRE_READ_GAP", "-1"),
        ("RANKWIRE_WRITE_GAP", "99999999999999999999999"),
        ("RANKWIRE_WRITE_MODE", "sometimes"),
        ("RANKWIRE_ATOMIC", "2"),
    ] {
        let text = message(Options::from_variables([(name, value)]));
        assert!(text.starts_with(&format!("{name} cannot be {value:?}: expected ")), "{text}");
    }
    let (_, mut file) = Ram::holding(b"", Options::new())?;
    assert!(
        message(file.set_options(Options::new().with_write_buffer(0))).starts_with("write_buffer")
    );
    Ok(())
}

#[test]
fn a_file_takes_its_options_from_the_environment() -> Result {
    if let Some(path) = std::env::var_os("CREATE_THIS_FILE") {
        println!("{:#}", SievedFile::create(path).map_err(|error| error.to_string())?.options());
        return Ok(());
    }
    let path = tempfile::NamedTempFile::new()?;
    let child = |value: &str| {
        Command::new(std::env::current_exe()?)
            .args(["a_file_takes_its_options_from_the_environment", "--nocapture"])
            .env("CREATE_THIS_FILE", path.path())
            .env("RANKWIRE_WRITE_BUFFER", value)
            .output()
    };
    std::fs::write(&path, "precious")?;
    assert!(String::from_utf8(child("big")?.stderr)?.contains("RANKWIRE_WRITE_BUFFER cannot be"));
    assert_eq!(std::fs::read(&path)?, b"precious");
    assert!(String::from_utf8(child("2048k")?.stdout)?.contains("RANKWIRE_WRITE_BUFFER=2MiB"));
    Ok(())
}

#[test]
fn no_program_sieves_writes_where_the_environment_says_never() -> Result {
    const NAME: &str = "no_program_sieves_writes_where_the_environment_says_never";
    if std::env::var_os("RANKWIRE_WRITE_MODE").is_some() {
        let (_, file) = Ram::holding(b"", Options::new().with_write_mode(Mode::Always))?;
        println!("sieves: {}, {:#}", file.sieves_writes(), file.options());
        return Ok(());
    }
    for (mode, expected) in [
        ("never", "sieves: false, RANKWIRE_WRITE_MODE=never"),
        ("auto", "sieves: true, RANKWIRE_WRITE_MODE=always"),
    ] {
        let mut child = Command::new(std::env::current_exe()?);
        let output = child.args([NAME, "--nocapture"]).env("RANKWIRE_WRITE_MODE", mode).output()?;
        let printed = String::from_utf8(output.stdout)?;
        assert!(printed.contains(expected), "{printed}");
    }
    Ok(())
}

#[test]
fn statistics_add_up_and_print() -> Result {
    let (_, mut file) = Ram::holding(&[0; 4000], Options::new())?;
    let (view, mut data) = (strided(0, 8, 16)?, [0_u8; 1600]);
    let calls = [file.write_view(&view, 0, &data)?, file.read_view(&view, 0, &mut data)?];
    assert_eq!(calls[1].to_string(), "1.6 KiB in 200 pieces, 1 system call, 3.1 KiB moved");
    assert_eq!(
        calls.iter().sum::<Stats>().to_string(),
        "3.1 KiB in 400 pieces, 5 system calls (2 for locks), 9.4 KiB moved"
    );
    assert!(
        file.read_view(&view, 1992, &mut data)?
            .to_string()
            .ends_with("1.6 KiB past the end of the file")
    );
    Ok(())
}
