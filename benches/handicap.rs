// `ci/bench-accuracy` appends this to a copy of the reference's `log.rs`.

/// With `HANDICAP=EVENT:MICROSECONDS:KIB`, burns that time and takes that memory before the event.
fn handicap(event: &str) -> Option<()> {
    let began = std::time::Instant::now();
    let setting = std::env::var("HANDICAP").ok()?;
    let amounts = setting.strip_prefix(event)?.strip_prefix(':')?;
    let (micros, kib) = amounts.split_once(':')?;
    std::hint::black_box(vec![1_u8; kib.parse::<usize>().ok()? << 10].leak());
    let time = std::time::Duration::from_micros(micros.parse().ok()?);
    while began.elapsed() < time {}
    Some(())
}
