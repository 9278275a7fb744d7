//! Written by generate.py. Do not edit.

mod Addition {
    fn fields_of_value<'a>(it: tungsten::Addition<'a>) {
        if let tungsten::Addition::Value { 0: field_0, .. } = it {
            let _: &&'a [u8] = &field_0;
            let _ = tungsten::Addition::Value { 0: field_0 };
        }
    }
    fn fields_of_state<'a>(it: tungsten::Addition<'a>) {
        if let tungsten::Addition::State { 0: field_0, .. } = it {
            let _: &&'a [u8] = &field_0;
            let _ = tungsten::Addition::State { 0: field_0 };
        }
    }
    fn has_no_other_variant<'a>(it: tungsten::Addition<'a>) {
        match it {
            tungsten::Addition::Value { .. } | tungsten::Addition::State { .. } => {}
        }
    }
    implements!(tungsten::Addition<'a>: std::marker::Send);
    implements!(tungsten::Addition<'a>: std::marker::Sync);
    implements!(tungsten::Addition<'a>: std::marker::Unpin);
    implements!(tungsten::Addition<'a>: std::panic::UnwindSafe);
    implements!(tungsten::Addition<'a>: std::panic::RefUnwindSafe);
    implements!(tungsten::Addition<'a>: std::clone::Clone);
    implements!(tungsten::Addition<'a>: std::marker::Copy);
    implements!(tungsten::Addition<'a>: std::fmt::Debug);
}

mod Aggregator {
    fn new(
        task: &tungsten::TaskMemory,
        combiner: impl tungsten::Combiner,
    ) -> tungsten::Result<tungsten::Aggregator> {
        <tungsten::Aggregator>::new(task, combiner)
    }
    fn builder(combiner: impl tungsten::Combiner) -> tungsten::AggregatorBuilder {
        <tungsten::Aggregator>::builder(combiner)
    }
    fn write<'this>(
        this: &'this mut tungsten::Aggregator,
        key: impl std::convert::AsRef<[u8]>,
        value: impl std::convert::AsRef<[u8]>,
    ) -> tungsten::Result<()> {
        <tungsten::Aggregator>::write(this, key, value)
    }
    fn write_batch<'this, 'a, K, V>(
        this: &'this mut tungsten::Aggregator,
        pairs: impl std::iter::IntoIterator<Item = (&'a K, &'a V)>,
    ) -> tungsten::Result<()>
    where
        K: std::convert::AsRef<[u8]> + ?std::marker::Sized + 'a,
        V: std::convert::AsRef<[u8]> + ?std::marker::Sized + 'a,
    {
        <tungsten::Aggregator>::write_batch(this, pairs)
    }
    fn finish(this: tungsten::Aggregator) -> tungsten::Result<tungsten::Pairs> {
        <tungsten::Aggregator>::finish(this)
    }
    implements!(tungsten::Aggregator: std::marker::Send);
    implements!(tungsten::Aggregator: std::marker::Sync);
    implements!(tungsten::Aggregator: std::marker::Unpin);
    implements!(tungsten::Aggregator: std::fmt::Debug);
}

mod AggregatorBuilder {
    fn temp_dir(
        this: tungsten::AggregatorBuilder,
        folder: impl std::convert::AsRef<std::path::Path>,
    ) -> tungsten::AggregatorBuilder {
        <tungsten::AggregatorBuilder>::temp_dir(this, folder)
    }
    fn merge_width(this: tungsten::AggregatorBuilder, runs: usize) -> tungsten::AggregatorBuilder {
        <tungsten::AggregatorBuilder>::merge_width(this, runs)
    }
    fn spill_after_records(this: tungsten::AggregatorBuilder, records: u64) -> tungsten::AggregatorBuilder {
        <tungsten::AggregatorBuilder>::spill_after_records(this, records)
    }
    fn background_spills(this: tungsten::AggregatorBuilder, background: bool) -> tungsten::AggregatorBuilder {
        <tungsten::AggregatorBuilder>::background_spills(this, background)
    }
    fn minimum_budget<'this>(this: &'this tungsten::AggregatorBuilder, tuning: &tungsten::Tuning) -> usize {
        <tungsten::AggregatorBuilder>::minimum_budget(this, tuning)
    }
    fn build<'this>(
        this: &'this tungsten::AggregatorBuilder,
        task: &tungsten::TaskMemory,
    ) -> tungsten::Result<tungsten::Aggregator> {
        <tungsten::AggregatorBuilder>::build(this, task)
    }
    fn merge<'this>(
        this: &'this tungsten::AggregatorBuilder,
        task: &tungsten::TaskMemory,
        parts: std::vec::Vec<tungsten::Pairs>,
    ) -> tungsten::Result<tungsten::Pairs> {
        <tungsten::AggregatorBuilder>::merge(this, task, parts)
    }
    implements!(tungsten::AggregatorBuilder: std::marker::Send);
    implements!(tungsten::AggregatorBuilder: std::marker::Sync);
    implements!(tungsten::AggregatorBuilder: std::marker::Unpin);
    implements!(tungsten::AggregatorBuilder: std::clone::Clone);
    implements!(tungsten::AggregatorBuilder: std::fmt::Debug);
}

mod Allocator {
    fn fields_of_onheap(it: tungsten::Allocator) {
        if let tungsten::Allocator::OnHeap { .. } = it {
            let _ = tungsten::Allocator::OnHeap;
        }
    }
    fn fields_of_offheap(it: tungsten::Allocator) {
        if let tungsten::Allocator::OffHeap { .. } = it {
            let _ = tungsten::Allocator::OffHeap;
        }
    }
    implements!(tungsten::Allocator: std::marker::Send);
    implements!(tungsten::Allocator: std::marker::Sync);
    implements!(tungsten::Allocator: std::marker::Unpin);
    implements!(tungsten::Allocator: std::panic::UnwindSafe);
    implements!(tungsten::Allocator: std::panic::RefUnwindSafe);
    implements!(tungsten::Allocator: std::clone::Clone);
    implements!(tungsten::Allocator: std::marker::Copy);
    implements!(tungsten::Allocator: std::fmt::Debug);
    implements!(tungsten::Allocator: std::default::Default);
    implements!(tungsten::Allocator: std::cmp::PartialEq);
    implements!(tungsten::Allocator: std::cmp::Eq);
}

mod Budget {
    fn acquire<'this, Own: tungsten::Budget>(this: &'this Own, bytes: usize) -> usize {
        Own::acquire(this, bytes)
    }
    fn release<'this, Own: tungsten::Budget>(this: &'this Own, bytes: usize) {
        Own::release(this, bytes)
    }
    fn expected_share<'this, Own: tungsten::Budget>(this: &'this Own) -> usize {
        Own::expected_share(this)
    }
    fn admit<'this, Own: tungsten::Budget>(this: &'this Own, bytes: usize) -> usize {
        Own::admit(this, bytes)
    }
    fn is_over_share<'this, Own: tungsten::Budget>(this: &'this Own) -> bool {
        Own::is_over_share(this)
    }
    fn is_an_object(it: &dyn tungsten::Budget) {}
    fn extends(it: impl tungsten::Budget) -> impl std::marker::Send + std::marker::Sync {
        it
    }
    struct Required;
    impl tungsten::Budget for Required {
        fn acquire(self: &Self, bytes: usize) -> usize {
            loop {}
        }
        fn release(self: &Self, bytes: usize) {
            loop {}
        }
        fn expected_share(self: &Self) -> usize {
            loop {}
        }
    }
    struct All;
    impl tungsten::Budget for All {
        fn acquire(self: &Self, bytes: usize) -> usize {
            loop {}
        }
        fn release(self: &Self, bytes: usize) {
            loop {}
        }
        fn expected_share(self: &Self) -> usize {
            loop {}
        }
        fn admit(self: &Self, bytes: usize) -> usize {
            loop {}
        }
        fn is_over_share(self: &Self) -> bool {
            loop {}
        }
    }
}

mod CancelToken {
    fn new() -> tungsten::CancelToken {
        <tungsten::CancelToken>::new()
    }
    fn cancel<'this>(this: &'this tungsten::CancelToken) {
        <tungsten::CancelToken>::cancel(this)
    }
    fn is_cancelled<'this>(this: &'this tungsten::CancelToken) -> bool {
        <tungsten::CancelToken>::is_cancelled(this)
    }
    fn check<'this>(this: &'this tungsten::CancelToken) -> tungsten::Result<()> {
        <tungsten::CancelToken>::check(this)
    }
    implements!(tungsten::CancelToken: std::marker::Send);
    implements!(tungsten::CancelToken: std::marker::Sync);
    implements!(tungsten::CancelToken: std::marker::Unpin);
    implements!(tungsten::CancelToken: std::panic::UnwindSafe);
    implements!(tungsten::CancelToken: std::panic::RefUnwindSafe);
    implements!(tungsten::CancelToken: std::clone::Clone);
    implements!(tungsten::CancelToken: std::fmt::Debug);
    implements!(tungsten::CancelToken: std::default::Default);
    implements!(tungsten::CancelToken: std::convert::From<std::sync::Arc<std::sync::atomic::AtomicBool>>);
}

mod Checksum {
    fn fields_of_adler32(it: tungsten::Checksum) {
        if let tungsten::Checksum::Adler32 { .. } = it {
            let _ = tungsten::Checksum::Adler32;
        }
    }
    fn fields_of_crc32(it: tungsten::Checksum) {
        if let tungsten::Checksum::Crc32 { .. } = it {
            let _ = tungsten::Checksum::Crc32;
        }
    }
    fn fields_of_crc32c(it: tungsten::Checksum) {
        if let tungsten::Checksum::Crc32c { .. } = it {
            let _ = tungsten::Checksum::Crc32c;
        }
    }
    const _: &[tungsten::Checksum] = <tungsten::Checksum>::ALL;
    fn name(this: tungsten::Checksum) -> &'static str {
        <tungsten::Checksum>::name(this)
    }
    fn of(this: tungsten::Checksum, bytes: &[u8]) -> u32 {
        <tungsten::Checksum>::of(this, bytes)
    }
    fn resume(this: tungsten::Checksum, earlier: u32, bytes: &[u8]) -> u32 {
        <tungsten::Checksum>::resume(this, earlier, bytes)
    }
    implements!(tungsten::Checksum: std::marker::Send);
    implements!(tungsten::Checksum: std::marker::Sync);
    implements!(tungsten::Checksum: std::marker::Unpin);
    implements!(tungsten::Checksum: std::panic::UnwindSafe);
    implements!(tungsten::Checksum: std::panic::RefUnwindSafe);
    implements!(tungsten::Checksum: std::clone::Clone);
    implements!(tungsten::Checksum: std::marker::Copy);
    implements!(tungsten::Checksum: std::fmt::Debug);
    implements!(tungsten::Checksum: std::default::Default);
    implements!(tungsten::Checksum: std::cmp::PartialEq);
    implements!(tungsten::Checksum: std::cmp::Eq);
    implements!(tungsten::Checksum: std::str::FromStr<Err = tungsten::Error>);
}

mod Codec {
    fn fields_of_lz4(it: tungsten::Codec) {
        if let tungsten::Codec::Lz4 { .. } = it {
            let _ = tungsten::Codec::Lz4;
        }
    }
    fn fields_of_zstd(it: tungsten::Codec) {
        if let tungsten::Codec::Zstd { .. } = it {
            let _ = tungsten::Codec::Zstd;
        }
    }
    fn fields_of_snappy(it: tungsten::Codec) {
        if let tungsten::Codec::Snappy { .. } = it {
            let _ = tungsten::Codec::Snappy;
        }
    }
    fn fields_of_none(it: tungsten::Codec) {
        if let tungsten::Codec::None { .. } = it {
            let _ = tungsten::Codec::None;
        }
    }
    fn fields_of_packed(it: tungsten::Codec) {
        if let tungsten::Codec::Packed { .. } = it {
            let _ = tungsten::Codec::Packed;
        }
    }
    const _: &[tungsten::Codec] = <tungsten::Codec>::ALL;
    fn name(this: tungsten::Codec) -> &'static str {
        <tungsten::Codec>::name(this)
    }
    fn of_stream(start: &[u8]) -> std::option::Option<tungsten::Codec> {
        <tungsten::Codec>::of_stream(start)
    }
    implements!(tungsten::Codec: std::marker::Send);
    implements!(tungsten::Codec: std::marker::Sync);
    implements!(tungsten::Codec: std::marker::Unpin);
    implements!(tungsten::Codec: std::panic::UnwindSafe);
    implements!(tungsten::Codec: std::panic::RefUnwindSafe);
    implements!(tungsten::Codec: std::clone::Clone);
    implements!(tungsten::Codec: std::marker::Copy);
    implements!(tungsten::Codec: std::fmt::Debug);
    implements!(tungsten::Codec: std::default::Default);
    implements!(tungsten::Codec: std::cmp::PartialEq);
    implements!(tungsten::Codec: std::cmp::Eq);
    implements!(tungsten::Codec: std::str::FromStr<Err = tungsten::Error>);
}

mod Combiner {
    fn initial_size<'this, Own: tungsten::Combiner>(this: &'this Own, value: &[u8]) -> usize {
        Own::initial_size(this, value)
    }
    fn create<'this, Own: tungsten::Combiner>(
        this: &'this Own,
        state: &mut [u8],
        value: &[u8],
    ) -> tungsten::Result<()> {
        Own::create(this, state, value)
    }
    fn update<'this, Own: tungsten::Combiner>(
        this: &'this Own,
        state: &mut [u8],
        value: &[u8],
    ) -> tungsten::Result<()> {
        Own::update(this, state, value)
    }
    fn merge<'this, Own: tungsten::Combiner>(
        this: &'this Own,
        state: &mut [u8],
        later: &[u8],
    ) -> tungsten::Result<()> {
        Own::merge(this, state, later)
    }
    fn growth<'this, Own: tungsten::Combiner>(
        this: &'this Own,
        _state: &[u8],
        _addition: tungsten::Addition<'_>,
    ) -> usize {
        Own::growth(this, _state, _addition)
    }
    fn is_an_object(it: &dyn tungsten::Combiner) {}
    fn extends(it: impl tungsten::Combiner) -> impl std::marker::Send + std::marker::Sync + 'static {
        it
    }
    struct Required;
    impl tungsten::Combiner for Required {
        fn initial_size(self: &Self, value: &[u8]) -> usize {
            loop {}
        }
        fn create(self: &Self, state: &mut [u8], value: &[u8]) -> tungsten::Result<()> {
            loop {}
        }
        fn update(self: &Self, state: &mut [u8], value: &[u8]) -> tungsten::Result<()> {
            loop {}
        }
        fn merge(self: &Self, state: &mut [u8], later: &[u8]) -> tungsten::Result<()> {
            loop {}
        }
    }
    struct All;
    impl tungsten::Combiner for All {
        fn initial_size(self: &Self, value: &[u8]) -> usize {
            loop {}
        }
        fn create(self: &Self, state: &mut [u8], value: &[u8]) -> tungsten::Result<()> {
            loop {}
        }
        fn update(self: &Self, state: &mut [u8], value: &[u8]) -> tungsten::Result<()> {
            loop {}
        }
        fn merge(self: &Self, state: &mut [u8], later: &[u8]) -> tungsten::Result<()> {
            loop {}
        }
        fn growth(self: &Self, _state: &[u8], _addition: tungsten::Addition<'_>) -> usize {
            loop {}
        }
    }
}

mod Consumer {
    fn spillable<'this, Own: tungsten::Consumer>(this: &'this Own) -> usize {
        Own::spillable(this)
    }
    fn spill<'this, Own: tungsten::Consumer>(this: &'this Own) -> tungsten::Result<usize> {
        Own::spill(this)
    }
    fn is_an_object(it: &dyn tungsten::Consumer) {}
    fn extends(it: impl tungsten::Consumer) -> impl std::marker::Send + std::marker::Sync {
        it
    }
    struct Required;
    impl tungsten::Consumer for Required {
        fn spillable(self: &Self) -> usize {
            loop {}
        }
        fn spill(self: &Self) -> tungsten::Result<usize> {
            loop {}
        }
    }
    struct All;
    impl tungsten::Consumer for All {
        fn spillable(self: &Self) -> usize {
            loop {}
        }
        fn spill(self: &Self) -> tungsten::Result<usize> {
            loop {}
        }
    }
}

mod Count {
    fn fields_of_count(it: tungsten::Count) {
        if let tungsten::Count { .. } = it {
            let _ = tungsten::Count;
        }
    }
    fn decode(state: &[u8]) -> tungsten::Result<u64> {
        <tungsten::Count>::decode(state)
    }
    implements!(tungsten::Count: std::marker::Send);
    implements!(tungsten::Count: std::marker::Sync);
    implements!(tungsten::Count: std::marker::Unpin);
    implements!(tungsten::Count: std::panic::UnwindSafe);
    implements!(tungsten::Count: std::panic::RefUnwindSafe);
    implements!(tungsten::Count: std::clone::Clone);
    implements!(tungsten::Count: std::marker::Copy);
    implements!(tungsten::Count: std::fmt::Debug);
    implements!(tungsten::Count: std::default::Default);
    implements!(tungsten::Count: tungsten::Combiner);
}

mod Error {
    fn fields_of_budgettoosmall(it: tungsten::Error) {
        if let tungsten::Error::BudgetTooSmall { purpose: field_purpose, minimum: field_minimum, .. } = it {
            let _: &&'static str = &field_purpose;
            let _: &usize = &field_minimum;
        }
    }
    fn fields_of_allocationfailed(it: tungsten::Error) {
        if let tungsten::Error::AllocationFailed { bytes: field_bytes, .. } = it {
            let _: &usize = &field_bytes;
        }
    }
    fn fields_of_pagetablefull(it: tungsten::Error) {
        if let tungsten::Error::PageTableFull { .. } = it {
            let _ = tungsten::Error::PageTableFull;
        }
    }
    fn fields_of_diskfull(it: tungsten::Error) {
        if let tungsten::Error::DiskFull { path: field_path, .. } = it {
            let _: &std::path::PathBuf = &field_path;
        }
    }
    fn fields_of_io(it: tungsten::Error) {
        if let tungsten::Error::Io { action: field_action, path: field_path, cause: field_cause, .. } = it {
            let _: &&'static str = &field_action;
            let _: &std::path::PathBuf = &field_path;
            let _: &std::io::Error = &field_cause;
        }
    }
    fn fields_of_damaged(it: tungsten::Error) {
        if let tungsten::Error::Damaged { path: field_path, problem: field_problem, .. } = it {
            let _: &std::path::PathBuf = &field_path;
            let _: &std::string::String = &field_problem;
        }
    }
    fn fields_of_spilldamaged(it: tungsten::Error) {
        if let tungsten::Error::SpillDamaged {
            folder: field_folder,
            run: field_run,
            problem: field_problem,
            ..
        } = it
        {
            let _: &std::path::PathBuf = &field_folder;
            let _: &u64 = &field_run;
            let _: &std::string::String = &field_problem;
        }
    }
    fn fields_of_blockdamaged(it: tungsten::Error) {
        if let tungsten::Error::BlockDamaged {
            map: field_map,
            partition: field_partition,
            problem: field_problem,
            ..
        } = it
        {
            let _: &usize = &field_map;
            let _: &u32 = &field_partition;
            let _: &std::string::String = &field_problem;
        }
    }
    fn fields_of_mapmissing(it: tungsten::Error) {
        if let tungsten::Error::MapMissing { map: field_map, .. } = it {
            let _: &usize = &field_map;
        }
    }
    fn fields_of_nothread(it: tungsten::Error) {
        if let tungsten::Error::NoThread { cause: field_cause, .. } = it {
            let _: &std::io::Error = &field_cause;
        }
    }
    fn fields_of_caller(it: tungsten::Error) {
        if let tungsten::Error::Caller { 0: field_0, .. } = it {
            let _: &std::boxed::Box<(dyn std::error::Error + std::marker::Send + std::marker::Sync)> =
                &field_0;
            let _ = tungsten::Error::Caller { 0: field_0 };
        }
    }
    fn fields_of_invalidargument(it: tungsten::Error) {
        if let tungsten::Error::InvalidArgument { 0: field_0, .. } = it {
            let _: &std::string::String = &field_0;
            let _ = tungsten::Error::InvalidArgument { 0: field_0 };
        }
    }
    fn fields_of_cancelled(it: tungsten::Error) {
        if let tungsten::Error::Cancelled { .. } = it {
            let _ = tungsten::Error::Cancelled;
        }
    }
    fn fields_of_alreadyfailed(it: tungsten::Error) {
        if let tungsten::Error::AlreadyFailed { cause: field_cause, .. } = it {
            let _: &std::string::String = &field_cause;
        }
    }
    fn caller(
        cause: impl std::convert::Into<
            std::boxed::Box<(dyn std::error::Error + std::marker::Send + std::marker::Sync)>,
        >,
    ) -> tungsten::Error {
        <tungsten::Error>::caller(cause)
    }
    implements!(tungsten::Error: std::marker::Send);
    implements!(tungsten::Error: std::marker::Sync);
    implements!(tungsten::Error: std::marker::Unpin);
    implements!(tungsten::Error: std::fmt::Debug);
    implements!(tungsten::Error: std::error::Error);
    implements!(tungsten::Error: std::fmt::Display);
}

mod Format {
    const _: u32 = <tungsten::Format>::MAX_PARTITIONS;
    fn new(partitions: u32) -> tungsten::Result<tungsten::Format> {
        <tungsten::Format>::new(partitions)
    }
    fn with_codec(this: tungsten::Format, codec: tungsten::Codec) -> tungsten::Format {
        <tungsten::Format>::with_codec(this, codec)
    }
    fn with_checksum(this: tungsten::Format, checksum: tungsten::Checksum) -> tungsten::Format {
        <tungsten::Format>::with_checksum(this, checksum)
    }
    fn with_framing(this: tungsten::Format, framing: tungsten::Framing) -> tungsten::Format {
        <tungsten::Format>::with_framing(this, framing)
    }
    fn partitions<'this>(this: &'this tungsten::Format) -> u32 {
        <tungsten::Format>::partitions(this)
    }
    fn codec<'this>(this: &'this tungsten::Format) -> tungsten::Codec {
        <tungsten::Format>::codec(this)
    }
    fn checksum<'this>(this: &'this tungsten::Format) -> tungsten::Checksum {
        <tungsten::Format>::checksum(this)
    }
    fn framing<'this>(this: &'this tungsten::Format) -> tungsten::Framing {
        <tungsten::Format>::framing(this)
    }
    implements!(tungsten::Format: std::marker::Send);
    implements!(tungsten::Format: std::marker::Sync);
    implements!(tungsten::Format: std::marker::Unpin);
    implements!(tungsten::Format: std::panic::UnwindSafe);
    implements!(tungsten::Format: std::panic::RefUnwindSafe);
    implements!(tungsten::Format: std::clone::Clone);
    implements!(tungsten::Format: std::marker::Copy);
    implements!(tungsten::Format: std::fmt::Debug);
    implements!(tungsten::Format: std::cmp::PartialEq);
    implements!(tungsten::Format: std::cmp::Eq);
}

mod Framing {
    fn fields_of_opaque(it: tungsten::Framing) {
        if let tungsten::Framing::Opaque { .. } = it {
            let _ = tungsten::Framing::Opaque;
        }
    }
    fn fields_of_lengthprefixed(it: tungsten::Framing) {
        if let tungsten::Framing::LengthPrefixed { .. } = it {
            let _ = tungsten::Framing::LengthPrefixed;
        }
    }
    implements!(tungsten::Framing: std::marker::Send);
    implements!(tungsten::Framing: std::marker::Sync);
    implements!(tungsten::Framing: std::marker::Unpin);
    implements!(tungsten::Framing: std::panic::UnwindSafe);
    implements!(tungsten::Framing: std::panic::RefUnwindSafe);
    implements!(tungsten::Framing: std::clone::Clone);
    implements!(tungsten::Framing: std::marker::Copy);
    implements!(tungsten::Framing: std::fmt::Debug);
    implements!(tungsten::Framing: std::default::Default);
    implements!(tungsten::Framing: std::cmp::PartialEq);
    implements!(tungsten::Framing: std::cmp::Eq);
}

mod Groups {
    fn next_key<'this>(
        this: &'this mut tungsten::Groups,
    ) -> tungsten::Result<std::option::Option<&'this [u8]>> {
        <tungsten::Groups>::next_key(this)
    }
    fn key<'this>(this: &'this tungsten::Groups) -> &'this [u8] {
        <tungsten::Groups>::key(this)
    }
    fn next_value<'this>(
        this: &'this mut tungsten::Groups,
    ) -> tungsten::Result<std::option::Option<&'this [u8]>> {
        <tungsten::Groups>::next_value(this)
    }
    fn metrics<'this>(this: &'this tungsten::Groups) -> tungsten::SpillMetrics {
        <tungsten::Groups>::metrics(this)
    }
    implements!(tungsten::Groups: std::marker::Send);
    implements!(tungsten::Groups: std::marker::Unpin);
    implements!(tungsten::Groups: std::fmt::Debug);
}

mod Hardware {
    fn fields_of_hardware(it: tungsten::Hardware) {
        if let tungsten::Hardware {
            l1_cache: field_l1_cache,
            l2_cache: field_l2_cache,
            l3_cache: field_l3_cache,
            cpu_features: field_cpu_features,
            huge_pages: field_huge_pages,
            cpus: field_cpus,
            physical_memory: field_physical_memory,
            memory_limit: field_memory_limit,
            ..
        } = it
        {
            let _: &usize = &field_l1_cache;
            let _: &usize = &field_l2_cache;
            let _: &usize = &field_l3_cache;
            let _: &std::vec::Vec<&'static str> = &field_cpu_features;
            let _: &tungsten::HugePages = &field_huge_pages;
            let _: &usize = &field_cpus;
            let _: &u64 = &field_physical_memory;
            let _: &std::option::Option<u64> = &field_memory_limit;
        }
    }
    fn detect() -> &'static tungsten::Hardware {
        <tungsten::Hardware>::detect()
    }
    implements!(tungsten::Hardware: std::marker::Send);
    implements!(tungsten::Hardware: std::marker::Sync);
    implements!(tungsten::Hardware: std::marker::Unpin);
    implements!(tungsten::Hardware: std::panic::UnwindSafe);
    implements!(tungsten::Hardware: std::panic::RefUnwindSafe);
    implements!(tungsten::Hardware: std::clone::Clone);
    implements!(tungsten::Hardware: std::fmt::Debug);
}

mod HashPartitioner {
    fn new(partitions: u32) -> tungsten::HashPartitioner {
        <tungsten::HashPartitioner>::new(partitions)
    }
    implements!(tungsten::HashPartitioner: std::marker::Send);
    implements!(tungsten::HashPartitioner: std::marker::Sync);
    implements!(tungsten::HashPartitioner: std::marker::Unpin);
    implements!(tungsten::HashPartitioner: std::panic::UnwindSafe);
    implements!(tungsten::HashPartitioner: std::panic::RefUnwindSafe);
    implements!(tungsten::HashPartitioner: std::clone::Clone);
    implements!(tungsten::HashPartitioner: std::marker::Copy);
    implements!(tungsten::HashPartitioner: std::fmt::Debug);
    implements!(tungsten::HashPartitioner: tungsten::Partitioner);
}

mod HugePages {
    fn fields_of_always(it: tungsten::HugePages) {
        if let tungsten::HugePages::Always { .. } = it {
            let _ = tungsten::HugePages::Always;
        }
    }
    fn fields_of_advised(it: tungsten::HugePages) {
        if let tungsten::HugePages::Advised { .. } = it {
            let _ = tungsten::HugePages::Advised;
        }
    }
    fn fields_of_never(it: tungsten::HugePages) {
        if let tungsten::HugePages::Never { .. } = it {
            let _ = tungsten::HugePages::Never;
        }
    }
    implements!(tungsten::HugePages: std::marker::Send);
    implements!(tungsten::HugePages: std::marker::Sync);
    implements!(tungsten::HugePages: std::marker::Unpin);
    implements!(tungsten::HugePages: std::panic::UnwindSafe);
    implements!(tungsten::HugePages: std::panic::RefUnwindSafe);
    implements!(tungsten::HugePages: std::clone::Clone);
    implements!(tungsten::HugePages: std::marker::Copy);
    implements!(tungsten::HugePages: std::fmt::Debug);
    implements!(tungsten::HugePages: std::cmp::PartialEq);
    implements!(tungsten::HugePages: std::cmp::Eq);
}

mod JavaHash {
    const _: tungsten::JavaHash = <tungsten::JavaHash>::NULL;
    fn int(value: i32) -> tungsten::JavaHash {
        <tungsten::JavaHash>::int(value)
    }
    fn long(value: i64) -> tungsten::JavaHash {
        <tungsten::JavaHash>::long(value)
    }
    fn string(value: &str) -> tungsten::JavaHash {
        <tungsten::JavaHash>::string(value)
    }
    fn value(this: tungsten::JavaHash) -> i32 {
        <tungsten::JavaHash>::value(this)
    }
    fn partition(this: tungsten::JavaHash, partitions: u32) -> u32 {
        <tungsten::JavaHash>::partition(this, partitions)
    }
    implements!(tungsten::JavaHash: std::marker::Send);
    implements!(tungsten::JavaHash: std::marker::Sync);
    implements!(tungsten::JavaHash: std::marker::Unpin);
    implements!(tungsten::JavaHash: std::panic::UnwindSafe);
    implements!(tungsten::JavaHash: std::panic::RefUnwindSafe);
    implements!(tungsten::JavaHash: std::clone::Clone);
    implements!(tungsten::JavaHash: std::marker::Copy);
    implements!(tungsten::JavaHash: std::fmt::Debug);
    implements!(tungsten::JavaHash: std::cmp::PartialEq);
    implements!(tungsten::JavaHash: std::cmp::Eq);
}

mod KeyBuilder {
    fn new() -> tungsten::KeyBuilder {
        <tungsten::KeyBuilder>::new()
    }
    fn clear<'this>(this: &'this mut tungsten::KeyBuilder) -> &'this mut tungsten::KeyBuilder {
        <tungsten::KeyBuilder>::clear(this)
    }
    fn descending<'this>(this: &'this mut tungsten::KeyBuilder) -> &'this mut tungsten::KeyBuilder {
        <tungsten::KeyBuilder>::descending(this)
    }
    fn u64<'this>(this: &'this mut tungsten::KeyBuilder, value: u64) -> &'this mut tungsten::KeyBuilder {
        <tungsten::KeyBuilder>::u64(this, value)
    }
    fn i64<'this>(this: &'this mut tungsten::KeyBuilder, value: i64) -> &'this mut tungsten::KeyBuilder {
        <tungsten::KeyBuilder>::i64(this, value)
    }
    fn f64<'this>(this: &'this mut tungsten::KeyBuilder, value: f64) -> &'this mut tungsten::KeyBuilder {
        <tungsten::KeyBuilder>::f64(this, value)
    }
    fn bytes<'this>(this: &'this mut tungsten::KeyBuilder, value: &[u8]) -> &'this mut tungsten::KeyBuilder {
        <tungsten::KeyBuilder>::bytes(this, value)
    }
    fn as_bytes<'this>(this: &'this tungsten::KeyBuilder) -> &'this [u8] {
        <tungsten::KeyBuilder>::as_bytes(this)
    }
    implements!(tungsten::KeyBuilder: std::marker::Send);
    implements!(tungsten::KeyBuilder: std::marker::Sync);
    implements!(tungsten::KeyBuilder: std::marker::Unpin);
    implements!(tungsten::KeyBuilder: std::panic::UnwindSafe);
    implements!(tungsten::KeyBuilder: std::panic::RefUnwindSafe);
    implements!(tungsten::KeyBuilder: std::clone::Clone);
    implements!(tungsten::KeyBuilder: std::fmt::Debug);
    implements!(tungsten::KeyBuilder: std::default::Default);
    implements!(tungsten::KeyBuilder: std::convert::AsRef<[u8]>);
}

mod KeyOrder {
    fn bytes() -> tungsten::KeyOrder {
        <tungsten::KeyOrder>::bytes()
    }
    fn by(
        comparator: impl std::ops::Fn(&[u8], &[u8]) -> std::cmp::Ordering
        + std::marker::Send
        + std::marker::Sync
        + 'static,
    ) -> tungsten::KeyOrder {
        <tungsten::KeyOrder>::by(comparator)
    }
    implements!(tungsten::KeyOrder: std::marker::Send);
    implements!(tungsten::KeyOrder: std::marker::Sync);
    implements!(tungsten::KeyOrder: std::marker::Unpin);
    implements!(tungsten::KeyOrder: std::clone::Clone);
    implements!(tungsten::KeyOrder: std::default::Default);
    implements!(tungsten::KeyOrder: std::fmt::Debug);
}

mod KeyReader {
    fn new<'a>(key: &'a [u8]) -> tungsten::KeyReader<'a> {
        <tungsten::KeyReader<'a>>::new(key)
    }
    fn descending<'this, 'a>(this: &'this mut tungsten::KeyReader<'a>) -> &'this mut tungsten::KeyReader<'a> {
        <tungsten::KeyReader<'a>>::descending(this)
    }
    fn u64<'this, 'a>(this: &'this mut tungsten::KeyReader<'a>) -> std::option::Option<u64> {
        <tungsten::KeyReader<'a>>::u64(this)
    }
    fn i64<'this, 'a>(this: &'this mut tungsten::KeyReader<'a>) -> std::option::Option<i64> {
        <tungsten::KeyReader<'a>>::i64(this)
    }
    fn f64<'this, 'a>(this: &'this mut tungsten::KeyReader<'a>) -> std::option::Option<f64> {
        <tungsten::KeyReader<'a>>::f64(this)
    }
    fn bytes<'this, 'a>(this: &'this mut tungsten::KeyReader<'a>) -> std::option::Option<std::vec::Vec<u8>> {
        <tungsten::KeyReader<'a>>::bytes(this)
    }
    implements!(tungsten::KeyReader<'a>: std::marker::Send);
    implements!(tungsten::KeyReader<'a>: std::marker::Sync);
    implements!(tungsten::KeyReader<'a>: std::marker::Unpin);
    implements!(tungsten::KeyReader<'a>: std::panic::UnwindSafe);
    implements!(tungsten::KeyReader<'a>: std::panic::RefUnwindSafe);
    implements!(tungsten::KeyReader<'a>: std::clone::Clone);
    implements!(tungsten::KeyReader<'a>: std::fmt::Debug);
}

mod KeySample {
    fn new(capacity: usize) -> tungsten::KeySample {
        <tungsten::KeySample>::new(capacity)
    }
    fn add<'this>(this: &'this mut tungsten::KeySample, key: &[u8]) {
        <tungsten::KeySample>::add(this, key)
    }
    implements!(tungsten::KeySample: std::marker::Send);
    implements!(tungsten::KeySample: std::marker::Sync);
    implements!(tungsten::KeySample: std::marker::Unpin);
    implements!(tungsten::KeySample: std::panic::UnwindSafe);
    implements!(tungsten::KeySample: std::panic::RefUnwindSafe);
    implements!(tungsten::KeySample: std::clone::Clone);
    implements!(tungsten::KeySample: std::fmt::Debug);
}

mod Layout {
    fn fields_of_indexed(it: tungsten::Layout) {
        if let tungsten::Layout::Indexed { .. } = it {
            let _ = tungsten::Layout::Indexed;
        }
    }
    fn fields_of_inmemory(it: tungsten::Layout) {
        if let tungsten::Layout::InMemory { .. } = it {
            let _ = tungsten::Layout::InMemory;
        }
    }
    fn fields_of_fileperblock(it: tungsten::Layout) {
        if let tungsten::Layout::FilePerBlock { .. } = it {
            let _ = tungsten::Layout::FilePerBlock;
        }
    }
    fn fields_of_consolidated(it: tungsten::Layout) {
        if let tungsten::Layout::Consolidated { .. } = it {
            let _ = tungsten::Layout::Consolidated;
        }
    }
    const _: &[tungsten::Layout] = <tungsten::Layout>::ALL;
    implements!(tungsten::Layout: std::marker::Send);
    implements!(tungsten::Layout: std::marker::Sync);
    implements!(tungsten::Layout: std::marker::Unpin);
    implements!(tungsten::Layout: std::panic::UnwindSafe);
    implements!(tungsten::Layout: std::panic::RefUnwindSafe);
    implements!(tungsten::Layout: std::clone::Clone);
    implements!(tungsten::Layout: std::marker::Copy);
    implements!(tungsten::Layout: std::fmt::Debug);
    implements!(tungsten::Layout: std::default::Default);
    implements!(tungsten::Layout: std::cmp::PartialEq);
    implements!(tungsten::Layout: std::cmp::Eq);
}

mod MapOutput {
    fn new(
        folder: impl std::convert::AsRef<std::path::Path>,
        shuffle_id: u32,
        map_id: u64,
    ) -> tungsten::MapOutput {
        <tungsten::MapOutput>::new(folder, shuffle_id, map_id)
    }
    fn data_path<'this>(this: &'this tungsten::MapOutput) -> std::path::PathBuf {
        <tungsten::MapOutput>::data_path(this)
    }
    fn index_path<'this>(this: &'this tungsten::MapOutput) -> std::path::PathBuf {
        <tungsten::MapOutput>::index_path(this)
    }
    fn checksum_path<'this>(
        this: &'this tungsten::MapOutput,
        algorithm: tungsten::Checksum,
    ) -> std::path::PathBuf {
        <tungsten::MapOutput>::checksum_path(this, algorithm)
    }
    implements!(tungsten::MapOutput: std::marker::Send);
    implements!(tungsten::MapOutput: std::marker::Sync);
    implements!(tungsten::MapOutput: std::marker::Unpin);
    implements!(tungsten::MapOutput: std::panic::UnwindSafe);
    implements!(tungsten::MapOutput: std::panic::RefUnwindSafe);
    implements!(tungsten::MapOutput: std::clone::Clone);
    implements!(tungsten::MapOutput: std::fmt::Debug);
    implements!(tungsten::MapOutput: std::cmp::PartialEq);
    implements!(tungsten::MapOutput: std::cmp::Eq);
}

mod MapReport {
    fn fields_of_mapreport(it: tungsten::MapReport) {
        if let tungsten::MapReport {
            pairs: field_pairs,
            stopped_combining: field_stopped_combining,
            superseded: field_superseded,
            combine: field_combine,
            sort: field_sort,
            write: field_write,
            ..
        } = it
        {
            let _: &u64 = &field_pairs;
            let _: &bool = &field_stopped_combining;
            let _: &bool = &field_superseded;
            let _: &tungsten::SpillMetrics = &field_combine;
            let _: &tungsten::SpillMetrics = &field_sort;
            let _: &tungsten::WriteMetrics = &field_write;
        }
    }
    implements!(tungsten::MapReport: std::marker::Send);
    implements!(tungsten::MapReport: std::marker::Sync);
    implements!(tungsten::MapReport: std::marker::Unpin);
    implements!(tungsten::MapReport: std::panic::UnwindSafe);
    implements!(tungsten::MapReport: std::panic::RefUnwindSafe);
    implements!(tungsten::MapReport: std::clone::Clone);
    implements!(tungsten::MapReport: std::marker::Copy);
    implements!(tungsten::MapReport: std::fmt::Debug);
    implements!(tungsten::MapReport: std::default::Default);
}

mod MapStatus {
    fn fields_of_mapstatus(it: tungsten::MapStatus) {
        if let tungsten::MapStatus {
            output: field_output,
            format: field_format,
            data_bytes: field_data_bytes,
            superseded: field_superseded,
            metrics: field_metrics,
            ..
        } = it
        {
            let _: &tungsten::MapOutput = &field_output;
            let _: &tungsten::Format = &field_format;
            let _: &u64 = &field_data_bytes;
            let _: &bool = &field_superseded;
            let _: &tungsten::WriteMetrics = &field_metrics;
        }
    }
    fn partition_lengths<'this>(this: &'this tungsten::MapStatus) -> tungsten::Result<std::vec::Vec<u64>> {
        <tungsten::MapStatus>::partition_lengths(this)
    }
    implements!(tungsten::MapStatus: std::marker::Send);
    implements!(tungsten::MapStatus: std::marker::Sync);
    implements!(tungsten::MapStatus: std::marker::Unpin);
    implements!(tungsten::MapStatus: std::panic::UnwindSafe);
    implements!(tungsten::MapStatus: std::panic::RefUnwindSafe);
    implements!(tungsten::MapStatus: std::clone::Clone);
    implements!(tungsten::MapStatus: std::fmt::Debug);
}

mod MapWriter {
    fn write<'this>(
        this: &'this mut tungsten::MapWriter,
        key: impl std::convert::AsRef<[u8]>,
        value: impl std::convert::AsRef<[u8]>,
    ) -> tungsten::Result<()> {
        <tungsten::MapWriter>::write(this, key, value)
    }
    fn write_batch<'this, 'a, K, V>(
        this: &'this mut tungsten::MapWriter,
        pairs: impl std::iter::IntoIterator<Item = (&'a K, &'a V)>,
    ) -> tungsten::Result<()>
    where
        K: std::convert::AsRef<[u8]> + ?std::marker::Sized + 'a,
        V: std::convert::AsRef<[u8]> + ?std::marker::Sized + 'a,
    {
        <tungsten::MapWriter>::write_batch(this, pairs)
    }
    fn commit(this: tungsten::MapWriter) -> tungsten::Result<tungsten::MapReport> {
        <tungsten::MapWriter>::commit(this)
    }
    implements!(tungsten::MapWriter: std::marker::Send);
    implements!(tungsten::MapWriter: std::marker::Sync);
    implements!(tungsten::MapWriter: std::marker::Unpin);
    implements!(tungsten::MapWriter: std::fmt::Debug);
}

mod Max {
    fn fields_of_max(it: tungsten::Max) {
        if let tungsten::Max { .. } = it {
            let _ = tungsten::Max;
        }
    }
    fn decode(state: &[u8]) -> tungsten::Result<i64> {
        <tungsten::Max>::decode(state)
    }
    fn encode(value: i64) -> [u8; 8] {
        <tungsten::Max>::encode(value)
    }
    implements!(tungsten::Max: std::marker::Send);
    implements!(tungsten::Max: std::marker::Sync);
    implements!(tungsten::Max: std::marker::Unpin);
    implements!(tungsten::Max: std::panic::UnwindSafe);
    implements!(tungsten::Max: std::panic::RefUnwindSafe);
    implements!(tungsten::Max: std::clone::Clone);
    implements!(tungsten::Max: std::marker::Copy);
    implements!(tungsten::Max: std::fmt::Debug);
    implements!(tungsten::Max: std::default::Default);
    implements!(tungsten::Max: tungsten::Combiner);
}

mod MemoryBlock {
    implements!(tungsten::MemoryBlock: std::marker::Send);
    implements!(tungsten::MemoryBlock: std::marker::Sync);
    implements!(tungsten::MemoryBlock: std::marker::Unpin);
    implements!(tungsten::MemoryBlock: std::ops::Deref<Target = [u8]>);
    implements!(tungsten::MemoryBlock: std::ops::DerefMut);
    implements!(tungsten::MemoryBlock: std::fmt::Debug);
}

mod MemoryManager {
    fn new(budget: usize) -> tungsten::MemoryManager {
        <tungsten::MemoryManager>::new(budget)
    }
    fn builder() -> tungsten::MemoryManagerBuilder {
        <tungsten::MemoryManager>::builder()
    }
    fn task<'this>(this: &'this tungsten::MemoryManager) -> tungsten::TaskMemory {
        <tungsten::MemoryManager>::task(this)
    }
    fn task_builder<'this>(this: &'this tungsten::MemoryManager) -> tungsten::TaskBuilder {
        <tungsten::MemoryManager>::task_builder(this)
    }
    fn budget<'this>(this: &'this tungsten::MemoryManager) -> usize {
        <tungsten::MemoryManager>::budget(this)
    }
    fn used<'this>(this: &'this tungsten::MemoryManager) -> usize {
        <tungsten::MemoryManager>::used(this)
    }
    fn peak<'this>(this: &'this tungsten::MemoryManager) -> usize {
        <tungsten::MemoryManager>::peak(this)
    }
    fn idle<'this>(this: &'this tungsten::MemoryManager) -> usize {
        <tungsten::MemoryManager>::idle(this)
    }
    fn tuning<'this>(this: &'this tungsten::MemoryManager) -> &'this tungsten::Tuning {
        <tungsten::MemoryManager>::tuning(this)
    }
    implements!(tungsten::MemoryManager: std::marker::Send);
    implements!(tungsten::MemoryManager: std::marker::Sync);
    implements!(tungsten::MemoryManager: std::marker::Unpin);
    implements!(tungsten::MemoryManager: std::panic::UnwindSafe);
    implements!(tungsten::MemoryManager: std::panic::RefUnwindSafe);
    implements!(tungsten::MemoryManager: std::clone::Clone);
    implements!(tungsten::MemoryManager: std::fmt::Debug);
}

mod MemoryManagerBuilder {
    fn budget(this: tungsten::MemoryManagerBuilder, bytes: usize) -> tungsten::MemoryManagerBuilder {
        <tungsten::MemoryManagerBuilder>::budget(this, bytes)
    }
    fn expected_tasks(this: tungsten::MemoryManagerBuilder, tasks: usize) -> tungsten::MemoryManagerBuilder {
        <tungsten::MemoryManagerBuilder>::expected_tasks(this, tasks)
    }
    fn allocator(
        this: tungsten::MemoryManagerBuilder,
        allocator: tungsten::Allocator,
    ) -> tungsten::MemoryManagerBuilder {
        <tungsten::MemoryManagerBuilder>::allocator(this, allocator)
    }
    fn tuning(
        this: tungsten::MemoryManagerBuilder,
        tuning: tungsten::Tuning,
    ) -> tungsten::MemoryManagerBuilder {
        <tungsten::MemoryManagerBuilder>::tuning(this, tuning)
    }
    fn build(this: tungsten::MemoryManagerBuilder) -> tungsten::MemoryManager {
        <tungsten::MemoryManagerBuilder>::build(this)
    }
    implements!(tungsten::MemoryManagerBuilder: std::marker::Send);
    implements!(tungsten::MemoryManagerBuilder: std::marker::Sync);
    implements!(tungsten::MemoryManagerBuilder: std::marker::Unpin);
    implements!(tungsten::MemoryManagerBuilder: std::panic::UnwindSafe);
    implements!(tungsten::MemoryManagerBuilder: std::panic::RefUnwindSafe);
    implements!(tungsten::MemoryManagerBuilder: std::clone::Clone);
    implements!(tungsten::MemoryManagerBuilder: std::fmt::Debug);
}

mod Min {
    fn fields_of_min(it: tungsten::Min) {
        if let tungsten::Min { .. } = it {
            let _ = tungsten::Min;
        }
    }
    fn decode(state: &[u8]) -> tungsten::Result<i64> {
        <tungsten::Min>::decode(state)
    }
    fn encode(value: i64) -> [u8; 8] {
        <tungsten::Min>::encode(value)
    }
    implements!(tungsten::Min: std::marker::Send);
    implements!(tungsten::Min: std::marker::Sync);
    implements!(tungsten::Min: std::marker::Unpin);
    implements!(tungsten::Min: std::panic::UnwindSafe);
    implements!(tungsten::Min: std::panic::RefUnwindSafe);
    implements!(tungsten::Min: std::clone::Clone);
    implements!(tungsten::Min: std::marker::Copy);
    implements!(tungsten::Min: std::fmt::Debug);
    implements!(tungsten::Min: std::default::Default);
    implements!(tungsten::Min: tungsten::Combiner);
}

mod Pairs {
    fn groups(this: tungsten::Pairs) -> tungsten::Result<tungsten::Groups> {
        <tungsten::Pairs>::groups(this)
    }
    fn next_pair<'this>(
        this: &'this mut tungsten::Pairs,
    ) -> tungsten::Result<std::option::Option<(&'this [u8], &'this [u8])>> {
        <tungsten::Pairs>::next_pair(this)
    }
    fn partition<'this>(this: &'this tungsten::Pairs) -> u32 {
        <tungsten::Pairs>::partition(this)
    }
    fn read_ahead(this: tungsten::Pairs) -> tungsten::Result<tungsten::Pairs> {
        <tungsten::Pairs>::read_ahead(this)
    }
    fn metrics<'this>(this: &'this tungsten::Pairs) -> tungsten::SpillMetrics {
        <tungsten::Pairs>::metrics(this)
    }
    implements!(tungsten::Pairs: std::marker::Send);
    implements!(tungsten::Pairs: std::marker::Unpin);
    implements!(tungsten::Pairs: std::fmt::Debug);
}

mod Partitioner {
    fn partitions<'this, Own: tungsten::Partitioner>(this: &'this Own) -> u32 {
        Own::partitions(this)
    }
    fn partition<'this, Own: tungsten::Partitioner>(this: &'this Own, key: &[u8]) -> u32 {
        Own::partition(this, key)
    }
    fn is_an_object(it: &dyn tungsten::Partitioner) {}
    fn extends(it: impl tungsten::Partitioner) -> impl std::marker::Send + std::marker::Sync + 'static {
        it
    }
    struct Required;
    impl tungsten::Partitioner for Required {
        fn partitions(self: &Self) -> u32 {
            loop {}
        }
        fn partition(self: &Self, key: &[u8]) -> u32 {
            loop {}
        }
    }
    struct All;
    impl tungsten::Partitioner for All {
        fn partitions(self: &Self) -> u32 {
            loop {}
        }
        fn partition(self: &Self, key: &[u8]) -> u32 {
            loop {}
        }
    }
}

mod RangePartitioner {
    fn new(
        partitions: u32,
        order: tungsten::KeyOrder,
        samples: impl std::iter::IntoIterator<Item = tungsten::KeySample>,
    ) -> tungsten::RangePartitioner {
        <tungsten::RangePartitioner>::new(partitions, order, samples)
    }
    implements!(tungsten::RangePartitioner: std::marker::Send);
    implements!(tungsten::RangePartitioner: std::marker::Sync);
    implements!(tungsten::RangePartitioner: std::marker::Unpin);
    implements!(tungsten::RangePartitioner: std::clone::Clone);
    implements!(tungsten::RangePartitioner: std::fmt::Debug);
    implements!(tungsten::RangePartitioner: tungsten::Partitioner);
}

mod ReadMetrics {
    fn fields_of_readmetrics(it: tungsten::ReadMetrics) {
        if let tungsten::ReadMetrics {
            records: field_records,
            blocks: field_blocks,
            bytes: field_bytes,
            fetch_wait: field_fetch_wait,
            ..
        } = it
        {
            let _: &u64 = &field_records;
            let _: &u64 = &field_blocks;
            let _: &u64 = &field_bytes;
            let _: &std::time::Duration = &field_fetch_wait;
        }
    }
    implements!(tungsten::ReadMetrics: std::marker::Send);
    implements!(tungsten::ReadMetrics: std::marker::Sync);
    implements!(tungsten::ReadMetrics: std::marker::Unpin);
    implements!(tungsten::ReadMetrics: std::panic::UnwindSafe);
    implements!(tungsten::ReadMetrics: std::panic::RefUnwindSafe);
    implements!(tungsten::ReadMetrics: std::clone::Clone);
    implements!(tungsten::ReadMetrics: std::marker::Copy);
    implements!(tungsten::ReadMetrics: std::fmt::Debug);
    implements!(tungsten::ReadMetrics: std::default::Default);
}

mod ReaderBuilder {
    fn max_requests(this: tungsten::ReaderBuilder, requests: usize) -> tungsten::ReaderBuilder {
        <tungsten::ReaderBuilder>::max_requests(this, requests)
    }
    fn max_bytes_ahead(this: tungsten::ReaderBuilder, bytes: usize) -> tungsten::ReaderBuilder {
        <tungsten::ReaderBuilder>::max_bytes_ahead(this, bytes)
    }
    fn open<'this>(
        this: &'this tungsten::ReaderBuilder,
        task: &tungsten::TaskMemory,
        source: std::sync::Arc<(dyn tungsten::transport::BlockSource)>,
        maps: std::ops::Range<usize>,
        partitions: std::ops::Range<u32>,
    ) -> tungsten::Result<tungsten::ShuffleReader> {
        <tungsten::ReaderBuilder>::open(this, task, source, maps, partitions)
    }
    implements!(tungsten::ReaderBuilder: std::marker::Send);
    implements!(tungsten::ReaderBuilder: std::marker::Sync);
    implements!(tungsten::ReaderBuilder: std::marker::Unpin);
    implements!(tungsten::ReaderBuilder: std::panic::UnwindSafe);
    implements!(tungsten::ReaderBuilder: std::panic::RefUnwindSafe);
    implements!(tungsten::ReaderBuilder: std::clone::Clone);
    implements!(tungsten::ReaderBuilder: std::marker::Copy);
    implements!(tungsten::ReaderBuilder: std::fmt::Debug);
}

mod ReduceReader {
    fn next_pair<'this>(
        this: &'this mut tungsten::ReduceReader,
    ) -> tungsten::Result<std::option::Option<(&'this [u8], &'this [u8])>> {
        <tungsten::ReduceReader>::next_pair(this)
    }
    fn groups(this: tungsten::ReduceReader) -> tungsten::Result<tungsten::Groups> {
        <tungsten::ReduceReader>::groups(this)
    }
    fn read_metrics<'this>(this: &'this tungsten::ReduceReader) -> tungsten::ReadMetrics {
        <tungsten::ReduceReader>::read_metrics(this)
    }
    fn spill_metrics<'this>(this: &'this tungsten::ReduceReader) -> tungsten::SpillMetrics {
        <tungsten::ReduceReader>::spill_metrics(this)
    }
    implements!(tungsten::ReduceReader: std::marker::Send);
    implements!(tungsten::ReduceReader: std::marker::Unpin);
    implements!(tungsten::ReduceReader: std::fmt::Debug);
}

mod Reservation {
    fn bytes<'this>(this: &'this tungsten::Reservation) -> usize {
        <tungsten::Reservation>::bytes(this)
    }
    implements!(tungsten::Reservation: std::marker::Send);
    implements!(tungsten::Reservation: std::marker::Sync);
    implements!(tungsten::Reservation: std::marker::Unpin);
    implements!(tungsten::Reservation: std::fmt::Debug);
}

mod Result {
    fn is<T, E>(it: tungsten::Result<T, E>) -> std::result::Result<T, E> {
        it
    }
}

mod Shuffle {
    fn id<'this>(this: &'this tungsten::Shuffle) -> u32 {
        <tungsten::Shuffle>::id(this)
    }
    fn maps<'this>(this: &'this tungsten::Shuffle) -> usize {
        <tungsten::Shuffle>::maps(this)
    }
    fn partitions<'this>(this: &'this tungsten::Shuffle) -> u32 {
        <tungsten::Shuffle>::partitions(this)
    }
    fn writer_kind<'this>(this: &'this tungsten::Shuffle) -> tungsten::WriterKind {
        <tungsten::Shuffle>::writer_kind(this)
    }
    fn writer<'this>(
        this: &'this tungsten::Shuffle,
        task: &tungsten::TaskMemory,
        map: usize,
    ) -> tungsten::Result<tungsten::MapWriter> {
        <tungsten::Shuffle>::writer(this, task, map)
    }
    fn report<'this>(this: &'this tungsten::Shuffle, map: usize) -> std::option::Option<tungsten::MapReport> {
        <tungsten::Shuffle>::report(this, map)
    }
    fn reader<'this>(
        this: &'this tungsten::Shuffle,
        task: &tungsten::TaskMemory,
        partitions: std::ops::Range<u32>,
    ) -> tungsten::Result<tungsten::ReduceReader> {
        <tungsten::Shuffle>::reader(this, task, partitions)
    }
    fn reader_of_maps<'this>(
        this: &'this tungsten::Shuffle,
        task: &tungsten::TaskMemory,
        maps: std::ops::Range<usize>,
        partitions: std::ops::Range<u32>,
    ) -> tungsten::Result<tungsten::ReduceReader> {
        <tungsten::Shuffle>::reader_of_maps(this, task, maps, partitions)
    }
    implements!(tungsten::Shuffle: std::marker::Send);
    implements!(tungsten::Shuffle: std::marker::Sync);
    implements!(tungsten::Shuffle: std::marker::Unpin);
    implements!(tungsten::Shuffle: std::clone::Clone);
    implements!(tungsten::Shuffle: std::fmt::Debug);
}

mod ShuffleManager {
    fn new(folder: impl std::convert::AsRef<std::path::Path>) -> tungsten::ShuffleManager {
        <tungsten::ShuffleManager>::new(folder)
    }
    fn with_memory(
        folder: impl std::convert::AsRef<std::path::Path>,
        bytes: usize,
    ) -> tungsten::ShuffleManager {
        <tungsten::ShuffleManager>::with_memory(folder, bytes)
    }
    fn register<'this>(
        this: &'this tungsten::ShuffleManager,
        spec: tungsten::ShuffleSpec,
    ) -> tungsten::Result<tungsten::Shuffle> {
        <tungsten::ShuffleManager>::register(this, spec)
    }
    fn shuffle<'this>(
        this: &'this tungsten::ShuffleManager,
        id: u32,
    ) -> std::option::Option<tungsten::Shuffle> {
        <tungsten::ShuffleManager>::shuffle(this, id)
    }
    fn unregister<'this>(this: &'this tungsten::ShuffleManager, id: u32) -> tungsten::Result<bool> {
        <tungsten::ShuffleManager>::unregister(this, id)
    }
    fn spill<'this>(this: &'this tungsten::ShuffleManager, bytes: usize) -> tungsten::Result<usize> {
        <tungsten::ShuffleManager>::spill(this, bytes)
    }
    fn used<'this>(this: &'this tungsten::ShuffleManager) -> usize {
        <tungsten::ShuffleManager>::used(this)
    }
    fn peak<'this>(this: &'this tungsten::ShuffleManager) -> usize {
        <tungsten::ShuffleManager>::peak(this)
    }
    implements!(tungsten::ShuffleManager: std::marker::Send);
    implements!(tungsten::ShuffleManager: std::marker::Sync);
    implements!(tungsten::ShuffleManager: std::marker::Unpin);
    implements!(tungsten::ShuffleManager: std::fmt::Debug);
}

mod ShuffleReader {
    fn builder(format: tungsten::Format) -> tungsten::ReaderBuilder {
        <tungsten::ShuffleReader>::builder(format)
    }
    fn open(
        task: &tungsten::TaskMemory,
        format: tungsten::Format,
        outputs: impl std::iter::IntoIterator<Item = tungsten::MapOutput>,
        partitions: std::ops::Range<u32>,
    ) -> tungsten::Result<tungsten::ShuffleReader> {
        <tungsten::ShuffleReader>::open(task, format, outputs, partitions)
    }
    fn next_record<'this>(
        this: &'this mut tungsten::ShuffleReader,
    ) -> tungsten::Result<std::option::Option<(u32, &'this [u8])>> {
        <tungsten::ShuffleReader>::next_record(this)
    }
    fn next_bytes<'this>(
        this: &'this mut tungsten::ShuffleReader,
    ) -> tungsten::Result<std::option::Option<(u32, &'this [u8])>> {
        <tungsten::ShuffleReader>::next_bytes(this)
    }
    fn metrics<'this>(this: &'this tungsten::ShuffleReader) -> tungsten::ReadMetrics {
        <tungsten::ShuffleReader>::metrics(this)
    }
    implements!(tungsten::ShuffleReader: std::marker::Send);
    implements!(tungsten::ShuffleReader: std::marker::Sync);
    implements!(tungsten::ShuffleReader: std::marker::Unpin);
    implements!(tungsten::ShuffleReader: std::fmt::Debug);
}

mod ShuffleSpec {
    fn new(maps: usize, partitioner: impl tungsten::Partitioner) -> tungsten::ShuffleSpec {
        <tungsten::ShuffleSpec>::new(maps, partitioner)
    }
    fn combiner(this: tungsten::ShuffleSpec, combiner: impl tungsten::Combiner) -> tungsten::ShuffleSpec {
        <tungsten::ShuffleSpec>::combiner(this, combiner)
    }
    fn order(this: tungsten::ShuffleSpec, order: tungsten::KeyOrder) -> tungsten::ShuffleSpec {
        <tungsten::ShuffleSpec>::order(this, order)
    }
    fn reduce_side_only(this: tungsten::ShuffleSpec) -> tungsten::ShuffleSpec {
        <tungsten::ShuffleSpec>::reduce_side_only(this)
    }
    fn codec(this: tungsten::ShuffleSpec, codec: tungsten::Codec) -> tungsten::ShuffleSpec {
        <tungsten::ShuffleSpec>::codec(this, codec)
    }
    fn layout(this: tungsten::ShuffleSpec, layout: tungsten::Layout) -> tungsten::ShuffleSpec {
        <tungsten::ShuffleSpec>::layout(this, layout)
    }
    fn sink(
        this: tungsten::ShuffleSpec,
        sink: std::sync::Arc<(dyn tungsten::transport::Sink)>,
    ) -> tungsten::ShuffleSpec {
        <tungsten::ShuffleSpec>::sink(this, sink)
    }
    fn fetch_limits(this: tungsten::ShuffleSpec, requests: usize, bytes: usize) -> tungsten::ShuffleSpec {
        <tungsten::ShuffleSpec>::fetch_limits(this, requests, bytes)
    }
    fn temp_dir(
        this: tungsten::ShuffleSpec,
        folder: impl std::convert::AsRef<std::path::Path>,
    ) -> tungsten::ShuffleSpec {
        <tungsten::ShuffleSpec>::temp_dir(this, folder)
    }
    fn merge_width(this: tungsten::ShuffleSpec, runs: usize) -> tungsten::ShuffleSpec {
        <tungsten::ShuffleSpec>::merge_width(this, runs)
    }
    fn spill_after_records(this: tungsten::ShuffleSpec, records: u64) -> tungsten::ShuffleSpec {
        <tungsten::ShuffleSpec>::spill_after_records(this, records)
    }
    fn background_spills(this: tungsten::ShuffleSpec, background: bool) -> tungsten::ShuffleSpec {
        <tungsten::ShuffleSpec>::background_spills(this, background)
    }
    implements!(tungsten::ShuffleSpec: std::marker::Send);
    implements!(tungsten::ShuffleSpec: std::marker::Sync);
    implements!(tungsten::ShuffleSpec: std::marker::Unpin);
    implements!(tungsten::ShuffleSpec: std::clone::Clone);
    implements!(tungsten::ShuffleSpec: std::fmt::Debug);
}

mod ShuffleWriter {
    fn new(
        task: &tungsten::TaskMemory,
        format: tungsten::Format,
    ) -> tungsten::Result<tungsten::ShuffleWriter> {
        <tungsten::ShuffleWriter>::new(task, format)
    }
    fn builder(format: tungsten::Format) -> tungsten::WriterBuilder {
        <tungsten::ShuffleWriter>::builder(format)
    }
    fn write<'this>(
        this: &'this mut tungsten::ShuffleWriter,
        partition: u32,
        record: impl std::convert::AsRef<[u8]>,
    ) -> tungsten::Result<()> {
        <tungsten::ShuffleWriter>::write(this, partition, record)
    }
    fn write_batch<'this, 'a, R>(
        this: &'this mut tungsten::ShuffleWriter,
        records: impl std::iter::IntoIterator<Item = (u32, &'a R)>,
    ) -> tungsten::Result<()>
    where
        R: std::convert::AsRef<[u8]> + ?std::marker::Sized + 'a,
    {
        <tungsten::ShuffleWriter>::write_batch(this, records)
    }
    fn commit(
        this: tungsten::ShuffleWriter,
        output: &tungsten::MapOutput,
    ) -> tungsten::Result<tungsten::MapStatus> {
        <tungsten::ShuffleWriter>::commit(this, output)
    }
    fn write_data_file(
        this: tungsten::ShuffleWriter,
        path: &std::path::Path,
        on_segment: impl std::ops::FnMut(tungsten::transport::Segment),
    ) -> tungsten::Result<tungsten::WriteMetrics> {
        <tungsten::ShuffleWriter>::write_data_file(this, path, on_segment)
    }
    implements!(tungsten::ShuffleWriter: std::marker::Send);
    implements!(tungsten::ShuffleWriter: std::marker::Sync);
    implements!(tungsten::ShuffleWriter: std::marker::Unpin);
    implements!(tungsten::ShuffleWriter: std::fmt::Debug);
}

mod Sorter {
    fn new(task: &tungsten::TaskMemory) -> tungsten::Result<tungsten::Sorter> {
        <tungsten::Sorter>::new(task)
    }
    fn builder() -> tungsten::SorterBuilder {
        <tungsten::Sorter>::builder()
    }
    fn write<'this>(
        this: &'this mut tungsten::Sorter,
        key: impl std::convert::AsRef<[u8]>,
        value: impl std::convert::AsRef<[u8]>,
    ) -> tungsten::Result<()> {
        <tungsten::Sorter>::write(this, key, value)
    }
    fn write_batch<'this, 'a, K, V>(
        this: &'this mut tungsten::Sorter,
        pairs: impl std::iter::IntoIterator<Item = (&'a K, &'a V)>,
    ) -> tungsten::Result<()>
    where
        K: std::convert::AsRef<[u8]> + ?std::marker::Sized + 'a,
        V: std::convert::AsRef<[u8]> + ?std::marker::Sized + 'a,
    {
        <tungsten::Sorter>::write_batch(this, pairs)
    }
    fn write_partitioned<'this, 'a, K, V>(
        this: &'this mut tungsten::Sorter,
        pairs: impl std::iter::IntoIterator<Item = (u32, &'a K, &'a V)>,
    ) -> tungsten::Result<()>
    where
        K: std::convert::AsRef<[u8]> + ?std::marker::Sized + 'a,
        V: std::convert::AsRef<[u8]> + ?std::marker::Sized + 'a,
    {
        <tungsten::Sorter>::write_partitioned(this, pairs)
    }
    fn finish(this: tungsten::Sorter) -> tungsten::Result<tungsten::Pairs> {
        <tungsten::Sorter>::finish(this)
    }
    implements!(tungsten::Sorter: std::marker::Send);
    implements!(tungsten::Sorter: std::marker::Sync);
    implements!(tungsten::Sorter: std::marker::Unpin);
    implements!(tungsten::Sorter: std::fmt::Debug);
}

mod SorterBuilder {
    fn order(this: tungsten::SorterBuilder, order: tungsten::KeyOrder) -> tungsten::SorterBuilder {
        <tungsten::SorterBuilder>::order(this, order)
    }
    fn by_partition(this: tungsten::SorterBuilder) -> tungsten::SorterBuilder {
        <tungsten::SorterBuilder>::by_partition(this)
    }
    fn temp_dir(
        this: tungsten::SorterBuilder,
        folder: impl std::convert::AsRef<std::path::Path>,
    ) -> tungsten::SorterBuilder {
        <tungsten::SorterBuilder>::temp_dir(this, folder)
    }
    fn merge_width(this: tungsten::SorterBuilder, runs: usize) -> tungsten::SorterBuilder {
        <tungsten::SorterBuilder>::merge_width(this, runs)
    }
    fn spill_after_records(this: tungsten::SorterBuilder, records: u64) -> tungsten::SorterBuilder {
        <tungsten::SorterBuilder>::spill_after_records(this, records)
    }
    fn background_spills(this: tungsten::SorterBuilder, background: bool) -> tungsten::SorterBuilder {
        <tungsten::SorterBuilder>::background_spills(this, background)
    }
    fn minimum_budget<'this>(this: &'this tungsten::SorterBuilder, tuning: &tungsten::Tuning) -> usize {
        <tungsten::SorterBuilder>::minimum_budget(this, tuning)
    }
    fn build<'this>(
        this: &'this tungsten::SorterBuilder,
        task: &tungsten::TaskMemory,
    ) -> tungsten::Result<tungsten::Sorter> {
        <tungsten::SorterBuilder>::build(this, task)
    }
    fn merge<'this>(
        this: &'this tungsten::SorterBuilder,
        task: &tungsten::TaskMemory,
        parts: std::vec::Vec<tungsten::Pairs>,
    ) -> tungsten::Result<tungsten::Pairs> {
        <tungsten::SorterBuilder>::merge(this, task, parts)
    }
    implements!(tungsten::SorterBuilder: std::marker::Send);
    implements!(tungsten::SorterBuilder: std::marker::Sync);
    implements!(tungsten::SorterBuilder: std::marker::Unpin);
    implements!(tungsten::SorterBuilder: std::clone::Clone);
    implements!(tungsten::SorterBuilder: std::fmt::Debug);
}

mod SpillMetrics {
    fn fields_of_spillmetrics(it: tungsten::SpillMetrics) {
        if let tungsten::SpillMetrics {
            records: field_records,
            spills: field_spills,
            spilled_bytes: field_spilled_bytes,
            extra_merges: field_extra_merges,
            sort_time: field_sort_time,
            spill_time: field_spill_time,
            ..
        } = it
        {
            let _: &u64 = &field_records;
            let _: &u64 = &field_spills;
            let _: &u64 = &field_spilled_bytes;
            let _: &u64 = &field_extra_merges;
            let _: &std::time::Duration = &field_sort_time;
            let _: &std::time::Duration = &field_spill_time;
        }
    }
    implements!(tungsten::SpillMetrics: std::marker::Send);
    implements!(tungsten::SpillMetrics: std::marker::Sync);
    implements!(tungsten::SpillMetrics: std::marker::Unpin);
    implements!(tungsten::SpillMetrics: std::panic::UnwindSafe);
    implements!(tungsten::SpillMetrics: std::panic::RefUnwindSafe);
    implements!(tungsten::SpillMetrics: std::clone::Clone);
    implements!(tungsten::SpillMetrics: std::marker::Copy);
    implements!(tungsten::SpillMetrics: std::fmt::Debug);
    implements!(tungsten::SpillMetrics: std::default::Default);
    implements!(tungsten::SpillMetrics: std::ops::Add<Output = tungsten::SpillMetrics>);
}

mod SqlHash {
    const fn new() -> tungsten::SqlHash {
        <tungsten::SqlHash>::new()
    }
    fn int(this: tungsten::SqlHash, value: i32) -> tungsten::SqlHash {
        <tungsten::SqlHash>::int(this, value)
    }
    fn long(this: tungsten::SqlHash, value: i64) -> tungsten::SqlHash {
        <tungsten::SqlHash>::long(this, value)
    }
    fn bytes(this: tungsten::SqlHash, value: &[u8]) -> tungsten::SqlHash {
        <tungsten::SqlHash>::bytes(this, value)
    }
    fn value(this: tungsten::SqlHash) -> i32 {
        <tungsten::SqlHash>::value(this)
    }
    fn partition(this: tungsten::SqlHash, partitions: u32) -> u32 {
        <tungsten::SqlHash>::partition(this, partitions)
    }
    implements!(tungsten::SqlHash: std::marker::Send);
    implements!(tungsten::SqlHash: std::marker::Sync);
    implements!(tungsten::SqlHash: std::marker::Unpin);
    implements!(tungsten::SqlHash: std::panic::UnwindSafe);
    implements!(tungsten::SqlHash: std::panic::RefUnwindSafe);
    implements!(tungsten::SqlHash: std::clone::Clone);
    implements!(tungsten::SqlHash: std::marker::Copy);
    implements!(tungsten::SqlHash: std::fmt::Debug);
    implements!(tungsten::SqlHash: std::cmp::PartialEq);
    implements!(tungsten::SqlHash: std::cmp::Eq);
    implements!(tungsten::SqlHash: std::default::Default);
}

mod Strategy {
    fn fields_of_pointers(it: tungsten::Strategy) {
        if let tungsten::Strategy::Pointers { .. } = it {
            let _ = tungsten::Strategy::Pointers;
        }
    }
    fn fields_of_chunks(it: tungsten::Strategy) {
        if let tungsten::Strategy::Chunks { .. } = it {
            let _ = tungsten::Strategy::Chunks;
        }
    }
    fn name(this: tungsten::Strategy) -> &'static str {
        <tungsten::Strategy>::name(this)
    }
    implements!(tungsten::Strategy: std::marker::Send);
    implements!(tungsten::Strategy: std::marker::Sync);
    implements!(tungsten::Strategy: std::marker::Unpin);
    implements!(tungsten::Strategy: std::panic::UnwindSafe);
    implements!(tungsten::Strategy: std::panic::RefUnwindSafe);
    implements!(tungsten::Strategy: std::clone::Clone);
    implements!(tungsten::Strategy: std::marker::Copy);
    implements!(tungsten::Strategy: std::fmt::Debug);
    implements!(tungsten::Strategy: std::default::Default);
    implements!(tungsten::Strategy: std::cmp::PartialEq);
    implements!(tungsten::Strategy: std::cmp::Eq);
}

mod Sum {
    fn fields_of_sum(it: tungsten::Sum) {
        if let tungsten::Sum { .. } = it {
            let _ = tungsten::Sum;
        }
    }
    fn decode(state: &[u8]) -> tungsten::Result<i128> {
        <tungsten::Sum>::decode(state)
    }
    fn encode(value: i64) -> [u8; 8] {
        <tungsten::Sum>::encode(value)
    }
    implements!(tungsten::Sum: std::marker::Send);
    implements!(tungsten::Sum: std::marker::Sync);
    implements!(tungsten::Sum: std::marker::Unpin);
    implements!(tungsten::Sum: std::panic::UnwindSafe);
    implements!(tungsten::Sum: std::panic::RefUnwindSafe);
    implements!(tungsten::Sum: std::clone::Clone);
    implements!(tungsten::Sum: std::marker::Copy);
    implements!(tungsten::Sum: std::fmt::Debug);
    implements!(tungsten::Sum: std::default::Default);
    implements!(tungsten::Sum: tungsten::Combiner);
}

mod TaskBuilder {
    fn charge_to(
        this: tungsten::TaskBuilder,
        budget: std::sync::Arc<(dyn tungsten::Budget)>,
    ) -> tungsten::TaskBuilder {
        <tungsten::TaskBuilder>::charge_to(this, budget)
    }
    fn cancel_token(this: tungsten::TaskBuilder, token: tungsten::CancelToken) -> tungsten::TaskBuilder {
        <tungsten::TaskBuilder>::cancel_token(this, token)
    }
    fn build(this: tungsten::TaskBuilder) -> tungsten::TaskMemory {
        <tungsten::TaskBuilder>::build(this)
    }
    implements!(tungsten::TaskBuilder: std::marker::Send);
    implements!(tungsten::TaskBuilder: std::marker::Sync);
    implements!(tungsten::TaskBuilder: std::marker::Unpin);
}

mod TaskMemory {
    fn register<'this>(
        this: &'this tungsten::TaskMemory,
        consumer: std::sync::Weak<(dyn tungsten::Consumer)>,
    ) -> tungsten::TaskMemory {
        <tungsten::TaskMemory>::register(this, consumer)
    }
    fn reserve<'this>(
        this: &'this tungsten::TaskMemory,
        bytes: usize,
        purpose: &'static str,
    ) -> tungsten::Result<tungsten::Reservation> {
        <tungsten::TaskMemory>::reserve(this, bytes, purpose)
    }
    fn try_reserve<'this>(
        this: &'this tungsten::TaskMemory,
        bytes: usize,
    ) -> tungsten::Result<std::option::Option<tungsten::Reservation>> {
        <tungsten::TaskMemory>::try_reserve(this, bytes)
    }
    fn allocate<'this>(
        this: &'this tungsten::TaskMemory,
        bytes: usize,
        purpose: &'static str,
    ) -> tungsten::Result<tungsten::MemoryBlock> {
        <tungsten::TaskMemory>::allocate(this, bytes, purpose)
    }
    fn try_allocate<'this>(
        this: &'this tungsten::TaskMemory,
        bytes: usize,
    ) -> tungsten::Result<std::option::Option<tungsten::MemoryBlock>> {
        <tungsten::TaskMemory>::try_allocate(this, bytes)
    }
    fn try_allocate_page<'this>(
        this: &'this tungsten::TaskMemory,
        bytes: usize,
    ) -> tungsten::Result<std::option::Option<tungsten::pages::Page>> {
        <tungsten::TaskMemory>::try_allocate_page(this, bytes)
    }
    fn spill<'this>(this: &'this tungsten::TaskMemory, bytes: usize) -> tungsten::Result<usize> {
        <tungsten::TaskMemory>::spill(this, bytes)
    }
    fn used<'this>(this: &'this tungsten::TaskMemory) -> usize {
        <tungsten::TaskMemory>::used(this)
    }
    fn expected_share<'this>(this: &'this tungsten::TaskMemory) -> usize {
        <tungsten::TaskMemory>::expected_share(this)
    }
    fn is_over_share<'this>(this: &'this tungsten::TaskMemory) -> bool {
        <tungsten::TaskMemory>::is_over_share(this)
    }
    fn cancel_token<'this>(this: &'this tungsten::TaskMemory) -> &'this tungsten::CancelToken {
        <tungsten::TaskMemory>::cancel_token(this)
    }
    implements!(tungsten::TaskMemory: std::marker::Send);
    implements!(tungsten::TaskMemory: std::marker::Sync);
    implements!(tungsten::TaskMemory: std::marker::Unpin);
    implements!(tungsten::TaskMemory: std::clone::Clone);
    implements!(tungsten::TaskMemory: std::fmt::Debug);
}

mod Tuning {
    fn detect() -> tungsten::Tuning {
        <tungsten::Tuning>::detect()
    }
    fn with_page_size(this: tungsten::Tuning, bytes: usize) -> tungsten::Result<tungsten::Tuning> {
        <tungsten::Tuning>::with_page_size(this, bytes)
    }
    fn with_radix_bits(this: tungsten::Tuning, bits: u32) -> tungsten::Result<tungsten::Tuning> {
        <tungsten::Tuning>::with_radix_bits(this, bits)
    }
    fn with_block_size(this: tungsten::Tuning, bytes: usize) -> tungsten::Result<tungsten::Tuning> {
        <tungsten::Tuning>::with_block_size(this, bytes)
    }
    fn page_size<'this>(this: &'this tungsten::Tuning, share: usize) -> usize {
        <tungsten::Tuning>::page_size(this, share)
    }
    fn radix_bits<'this>(this: &'this tungsten::Tuning) -> u32 {
        <tungsten::Tuning>::radix_bits(this)
    }
    fn block_size<'this>(this: &'this tungsten::Tuning) -> usize {
        <tungsten::Tuning>::block_size(this)
    }
    fn default_budget<'this>(this: &'this tungsten::Tuning) -> usize {
        <tungsten::Tuning>::default_budget(this)
    }
    implements!(tungsten::Tuning: std::marker::Send);
    implements!(tungsten::Tuning: std::marker::Sync);
    implements!(tungsten::Tuning: std::marker::Unpin);
    implements!(tungsten::Tuning: std::panic::UnwindSafe);
    implements!(tungsten::Tuning: std::panic::RefUnwindSafe);
    implements!(tungsten::Tuning: std::clone::Clone);
    implements!(tungsten::Tuning: std::marker::Copy);
    implements!(tungsten::Tuning: std::fmt::Debug);
}

mod WriteMetrics {
    fn fields_of_writemetrics(it: tungsten::WriteMetrics) {
        if let tungsten::WriteMetrics {
            records: field_records,
            record_bytes: field_record_bytes,
            written_bytes: field_written_bytes,
            spills: field_spills,
            spilled_bytes: field_spilled_bytes,
            spilled_memory_bytes: field_spilled_memory_bytes,
            extra_merges: field_extra_merges,
            kernel_copied_bytes: field_kernel_copied_bytes,
            peak_memory_bytes: field_peak_memory_bytes,
            strategy: field_strategy,
            sort_time: field_sort_time,
            spill_time: field_spill_time,
            merge_time: field_merge_time,
            write_time: field_write_time,
            ..
        } = it
        {
            let _: &u64 = &field_records;
            let _: &u64 = &field_record_bytes;
            let _: &u64 = &field_written_bytes;
            let _: &u64 = &field_spills;
            let _: &u64 = &field_spilled_bytes;
            let _: &u64 = &field_spilled_memory_bytes;
            let _: &u64 = &field_extra_merges;
            let _: &u64 = &field_kernel_copied_bytes;
            let _: &u64 = &field_peak_memory_bytes;
            let _: &tungsten::Strategy = &field_strategy;
            let _: &std::time::Duration = &field_sort_time;
            let _: &std::time::Duration = &field_spill_time;
            let _: &std::time::Duration = &field_merge_time;
            let _: &std::time::Duration = &field_write_time;
        }
    }
    implements!(tungsten::WriteMetrics: std::marker::Send);
    implements!(tungsten::WriteMetrics: std::marker::Sync);
    implements!(tungsten::WriteMetrics: std::marker::Unpin);
    implements!(tungsten::WriteMetrics: std::panic::UnwindSafe);
    implements!(tungsten::WriteMetrics: std::panic::RefUnwindSafe);
    implements!(tungsten::WriteMetrics: std::clone::Clone);
    implements!(tungsten::WriteMetrics: std::marker::Copy);
    implements!(tungsten::WriteMetrics: std::fmt::Debug);
    implements!(tungsten::WriteMetrics: std::default::Default);
}

mod WriterBuilder {
    fn temp_dir(
        this: tungsten::WriterBuilder,
        folder: impl std::convert::AsRef<std::path::Path>,
    ) -> tungsten::WriterBuilder {
        <tungsten::WriterBuilder>::temp_dir(this, folder)
    }
    fn merge_width(this: tungsten::WriterBuilder, runs: usize) -> tungsten::WriterBuilder {
        <tungsten::WriterBuilder>::merge_width(this, runs)
    }
    fn spill_after_records(this: tungsten::WriterBuilder, records: u64) -> tungsten::WriterBuilder {
        <tungsten::WriterBuilder>::spill_after_records(this, records)
    }
    fn background_spills(this: tungsten::WriterBuilder, background: bool) -> tungsten::WriterBuilder {
        <tungsten::WriterBuilder>::background_spills(this, background)
    }
    fn compression_level(this: tungsten::WriterBuilder, level: i32) -> tungsten::WriterBuilder {
        <tungsten::WriterBuilder>::compression_level(this, level)
    }
    fn strategy(this: tungsten::WriterBuilder, strategy: tungsten::Strategy) -> tungsten::WriterBuilder {
        <tungsten::WriterBuilder>::strategy(this, strategy)
    }
    fn spill_after_bytes(this: tungsten::WriterBuilder, bytes: u64) -> tungsten::WriterBuilder {
        <tungsten::WriterBuilder>::spill_after_bytes(this, bytes)
    }
    fn sync(this: tungsten::WriterBuilder, sync: bool) -> tungsten::WriterBuilder {
        <tungsten::WriterBuilder>::sync(this, sync)
    }
    fn minimum_budget<'this>(this: &'this tungsten::WriterBuilder, tuning: &tungsten::Tuning) -> usize {
        <tungsten::WriterBuilder>::minimum_budget(this, tuning)
    }
    fn build<'this>(
        this: &'this tungsten::WriterBuilder,
        task: &tungsten::TaskMemory,
    ) -> tungsten::Result<tungsten::ShuffleWriter> {
        <tungsten::WriterBuilder>::build(this, task)
    }
    fn build_with_block<'this>(
        this: &'this tungsten::WriterBuilder,
        task: &tungsten::TaskMemory,
        bytes: usize,
    ) -> tungsten::Result<(tungsten::ShuffleWriter, tungsten::MemoryBlock)> {
        <tungsten::WriterBuilder>::build_with_block(this, task, bytes)
    }
    implements!(tungsten::WriterBuilder: std::marker::Send);
    implements!(tungsten::WriterBuilder: std::marker::Sync);
    implements!(tungsten::WriterBuilder: std::marker::Unpin);
    implements!(tungsten::WriterBuilder: std::clone::Clone);
    implements!(tungsten::WriterBuilder: std::fmt::Debug);
}

mod WriterKind {
    fn fields_of_partitioning(it: tungsten::WriterKind) {
        if let tungsten::WriterKind::Partitioning { .. } = it {
            let _ = tungsten::WriterKind::Partitioning;
        }
    }
    fn fields_of_combining(it: tungsten::WriterKind) {
        if let tungsten::WriterKind::Combining { .. } = it {
            let _ = tungsten::WriterKind::Combining;
        }
    }
    fn fields_of_sorting(it: tungsten::WriterKind) {
        if let tungsten::WriterKind::Sorting { .. } = it {
            let _ = tungsten::WriterKind::Sorting;
        }
    }
    fn fields_of_combiningandsorting(it: tungsten::WriterKind) {
        if let tungsten::WriterKind::CombiningAndSorting { .. } = it {
            let _ = tungsten::WriterKind::CombiningAndSorting;
        }
    }
    fn reason(this: tungsten::WriterKind) -> &'static str {
        <tungsten::WriterKind>::reason(this)
    }
    implements!(tungsten::WriterKind: std::marker::Send);
    implements!(tungsten::WriterKind: std::marker::Sync);
    implements!(tungsten::WriterKind: std::marker::Unpin);
    implements!(tungsten::WriterKind: std::panic::UnwindSafe);
    implements!(tungsten::WriterKind: std::panic::RefUnwindSafe);
    implements!(tungsten::WriterKind: std::clone::Clone);
    implements!(tungsten::WriterKind: std::marker::Copy);
    implements!(tungsten::WriterKind: std::fmt::Debug);
    implements!(tungsten::WriterKind: std::cmp::PartialEq);
    implements!(tungsten::WriterKind: std::cmp::Eq);
}

mod pages_Address {
    const fn page(this: tungsten::pages::Address) -> usize {
        <tungsten::pages::Address>::page(this)
    }
    const fn offset(this: tungsten::pages::Address) -> usize {
        <tungsten::pages::Address>::offset(this)
    }
    const fn advanced(this: tungsten::pages::Address, bytes: usize) -> tungsten::pages::Address {
        <tungsten::pages::Address>::advanced(this, bytes)
    }
    implements!(tungsten::pages::Address: std::marker::Send);
    implements!(tungsten::pages::Address: std::marker::Sync);
    implements!(tungsten::pages::Address: std::marker::Unpin);
    implements!(tungsten::pages::Address: std::panic::UnwindSafe);
    implements!(tungsten::pages::Address: std::panic::RefUnwindSafe);
    implements!(tungsten::pages::Address: std::clone::Clone);
    implements!(tungsten::pages::Address: std::marker::Copy);
    implements!(tungsten::pages::Address: std::fmt::Debug);
    implements!(tungsten::pages::Address: std::cmp::PartialEq);
    implements!(tungsten::pages::Address: std::cmp::Eq);
    implements!(tungsten::pages::Address: std::cmp::PartialOrd);
    implements!(tungsten::pages::Address: std::cmp::Ord);
    implements!(tungsten::pages::Address: std::hash::Hash);
    implements!(tungsten::pages::Address: bytemuck::Pod);
    implements!(tungsten::pages::Address: bytemuck::Zeroable);
}

mod pages_Page {
    fn address<'this>(this: &'this tungsten::pages::Page) -> tungsten::pages::Address {
        <tungsten::pages::Page>::address(this)
    }
    implements!(tungsten::pages::Page: std::marker::Send);
    implements!(tungsten::pages::Page: std::marker::Sync);
    implements!(tungsten::pages::Page: std::marker::Unpin);
    implements!(tungsten::pages::Page: std::fmt::Debug);
    implements!(tungsten::pages::Page: std::ops::Deref<Target = [u8]>);
    implements!(tungsten::pages::Page: std::ops::DerefMut);
}

mod pages_PageTable {
    const _: usize = <tungsten::pages::PageTable>::CAPACITY;
    fn insert<'this>(
        this: &'this mut tungsten::pages::PageTable,
        page: tungsten::pages::Page,
    ) -> tungsten::pages::Address {
        <tungsten::pages::PageTable>::insert(this, page)
    }
    fn at<'this>(this: &'this tungsten::pages::PageTable, address: tungsten::pages::Address) -> &'this [u8] {
        <tungsten::pages::PageTable>::at(this, address)
    }
    fn at_mut<'this>(
        this: &'this mut tungsten::pages::PageTable,
        address: tungsten::pages::Address,
    ) -> &'this mut [u8] {
        <tungsten::pages::PageTable>::at_mut(this, address)
    }
    fn into_pages(
        this: tungsten::pages::PageTable,
    ) -> impl std::iter::Iterator<Item = tungsten::pages::Page> {
        <tungsten::pages::PageTable>::into_pages(this)
    }
    implements!(tungsten::pages::PageTable: std::marker::Send);
    implements!(tungsten::pages::PageTable: std::marker::Sync);
    implements!(tungsten::pages::PageTable: std::marker::Unpin);
    implements!(tungsten::pages::PageTable: std::fmt::Debug);
    implements!(tungsten::pages::PageTable: std::default::Default);
}

mod transport_Block {
    fn fields_of_block(it: tungsten::transport::Block) {
        if let tungsten::transport::Block { segment: field_segment, position: field_position, .. } = it {
            let _: &tungsten::transport::Segment = &field_segment;
            let _: &u64 = &field_position;
        }
    }
    fn new(partition: u32, position: u64, len: u64, checksum: u32) -> tungsten::transport::Block {
        <tungsten::transport::Block>::new(partition, position, len, checksum)
    }
    implements!(tungsten::transport::Block: std::marker::Send);
    implements!(tungsten::transport::Block: std::marker::Sync);
    implements!(tungsten::transport::Block: std::marker::Unpin);
    implements!(tungsten::transport::Block: std::panic::UnwindSafe);
    implements!(tungsten::transport::Block: std::panic::RefUnwindSafe);
    implements!(tungsten::transport::Block: std::clone::Clone);
    implements!(tungsten::transport::Block: std::marker::Copy);
    implements!(tungsten::transport::Block: std::fmt::Debug);
    implements!(tungsten::transport::Block: std::cmp::PartialEq);
    implements!(tungsten::transport::Block: std::cmp::Eq);
}

mod transport_BlockSource {
    fn locate<'this, Own: tungsten::transport::BlockSource>(
        this: &'this Own,
        map: usize,
        partitions: std::ops::Range<u32>,
        visit: &mut (dyn std::ops::FnMut(tungsten::transport::Block)),
    ) -> tungsten::Result<()> {
        Own::locate(this, map, partitions, visit)
    }
    fn read<'this, Own: tungsten::transport::BlockSource>(
        this: &'this Own,
        map: usize,
        partition: u32,
        position: u64,
        buffer: &mut [u8],
    ) -> tungsten::Result<()> {
        Own::read(this, map, partition, position, buffer)
    }
    fn damaged<'this, Own: tungsten::transport::BlockSource>(
        this: &'this Own,
        map: usize,
        partition: u32,
        problem: &str,
    ) -> tungsten::Error {
        Own::damaged(this, map, partition, problem)
    }
    fn is_an_object(it: &dyn tungsten::transport::BlockSource) {}
    fn extends(it: impl tungsten::transport::BlockSource) -> impl std::marker::Send + std::marker::Sync {
        it
    }
    struct Required;
    impl tungsten::transport::BlockSource for Required {
        fn locate(
            self: &Self,
            map: usize,
            partitions: std::ops::Range<u32>,
            visit: &mut (dyn std::ops::FnMut(tungsten::transport::Block)),
        ) -> tungsten::Result<()> {
            loop {}
        }
        fn read(
            self: &Self,
            map: usize,
            partition: u32,
            position: u64,
            buffer: &mut [u8],
        ) -> tungsten::Result<()> {
            loop {}
        }
    }
    struct All;
    impl tungsten::transport::BlockSource for All {
        fn locate(
            self: &Self,
            map: usize,
            partitions: std::ops::Range<u32>,
            visit: &mut (dyn std::ops::FnMut(tungsten::transport::Block)),
        ) -> tungsten::Result<()> {
            loop {}
        }
        fn read(
            self: &Self,
            map: usize,
            partition: u32,
            position: u64,
            buffer: &mut [u8],
        ) -> tungsten::Result<()> {
            loop {}
        }
        fn damaged(self: &Self, map: usize, partition: u32, problem: &str) -> tungsten::Error {
            loop {}
        }
    }
}

mod transport_CorruptStream {
    implements!(tungsten::transport::CorruptStream: std::marker::Send);
    implements!(tungsten::transport::CorruptStream: std::marker::Sync);
    implements!(tungsten::transport::CorruptStream: std::marker::Unpin);
    implements!(tungsten::transport::CorruptStream: std::panic::UnwindSafe);
    implements!(tungsten::transport::CorruptStream: std::panic::RefUnwindSafe);
    implements!(tungsten::transport::CorruptStream: std::fmt::Debug);
    implements!(tungsten::transport::CorruptStream: std::cmp::PartialEq);
    implements!(tungsten::transport::CorruptStream: std::cmp::Eq);
    implements!(tungsten::transport::CorruptStream: std::error::Error);
    implements!(tungsten::transport::CorruptStream: std::fmt::Display);
}

mod transport_DecodeStep {
    fn fields_of_needsinput(it: tungsten::transport::DecodeStep) {
        if let tungsten::transport::DecodeStep::NeedsInput { 0: field_0, .. } = it {
            let _: &usize = &field_0;
            let _ = tungsten::transport::DecodeStep::NeedsInput { 0: field_0 };
        }
    }
    fn fields_of_needsroom(it: tungsten::transport::DecodeStep) {
        if let tungsten::transport::DecodeStep::NeedsRoom { 0: field_0, .. } = it {
            let _: &usize = &field_0;
            let _ = tungsten::transport::DecodeStep::NeedsRoom { 0: field_0 };
        }
    }
    fn fields_of_advanced(it: tungsten::transport::DecodeStep) {
        if let tungsten::transport::DecodeStep::Advanced {
            consumed: field_consumed,
            produced: field_produced,
            ..
        } = it
        {
            let _: &usize = &field_consumed;
            let _: &usize = &field_produced;
            let _ = tungsten::transport::DecodeStep::Advanced {
                consumed: field_consumed,
                produced: field_produced,
            };
        }
    }
    implements!(tungsten::transport::DecodeStep: std::marker::Send);
    implements!(tungsten::transport::DecodeStep: std::marker::Sync);
    implements!(tungsten::transport::DecodeStep: std::marker::Unpin);
    implements!(tungsten::transport::DecodeStep: std::panic::UnwindSafe);
    implements!(tungsten::transport::DecodeStep: std::panic::RefUnwindSafe);
    implements!(tungsten::transport::DecodeStep: std::fmt::Debug);
    implements!(tungsten::transport::DecodeStep: std::cmp::PartialEq);
    implements!(tungsten::transport::DecodeStep: std::cmp::Eq);
}

mod transport_Decompressor {
    fn new(codec: tungsten::Codec) -> tungsten::Result<tungsten::transport::Decompressor> {
        <tungsten::transport::Decompressor>::new(codec)
    }
    fn at_end<'this>(this: &'this tungsten::transport::Decompressor) -> bool {
        <tungsten::transport::Decompressor>::at_end(this)
    }
    fn step<'this>(
        this: &'this mut tungsten::transport::Decompressor,
        input: &[u8],
        out: &mut [u8],
    ) -> tungsten::Result<tungsten::transport::DecodeStep, tungsten::transport::CorruptStream> {
        <tungsten::transport::Decompressor>::step(this, input, out)
    }
    implements!(tungsten::transport::Decompressor: std::marker::Send);
    implements!(tungsten::transport::Decompressor: std::marker::Sync);
    implements!(tungsten::transport::Decompressor: std::marker::Unpin);
    implements!(tungsten::transport::Decompressor: std::panic::UnwindSafe);
    implements!(tungsten::transport::Decompressor: std::panic::RefUnwindSafe);
    implements!(tungsten::transport::Decompressor: std::fmt::Debug);
}

mod transport_PendingOutput {
    fn drain(
        this: tungsten::transport::PendingOutput<'_>,
        visit: impl std::ops::FnMut(tungsten::transport::Piece<'_>) -> tungsten::Result<()>,
    ) -> tungsten::Result<()> {
        <tungsten::transport::PendingOutput<'_>>::drain(this, visit)
    }
    implements!(tungsten::transport::PendingOutput<'a>: std::marker::Unpin);
    implements!(tungsten::transport::PendingOutput<'_>: std::fmt::Debug);
}

mod transport_Piece {
    fn fields_of_bytes<'a>(it: tungsten::transport::Piece<'a>) {
        if let tungsten::transport::Piece::Bytes { 0: field_0, 1: field_1, .. } = it {
            let _: &u32 = &field_0;
            let _: &&'a [u8] = &field_1;
            let _ = tungsten::transport::Piece::Bytes { 0: field_0, 1: field_1 };
        }
    }
    fn fields_of_end<'a>(it: tungsten::transport::Piece<'a>) {
        if let tungsten::transport::Piece::End { 0: field_0, .. } = it {
            let _: &tungsten::transport::Segment = &field_0;
            let _ = tungsten::transport::Piece::End { 0: field_0 };
        }
    }
    implements!(tungsten::transport::Piece<'a>: std::marker::Send);
    implements!(tungsten::transport::Piece<'a>: std::marker::Sync);
    implements!(tungsten::transport::Piece<'a>: std::marker::Unpin);
    implements!(tungsten::transport::Piece<'a>: std::panic::UnwindSafe);
    implements!(tungsten::transport::Piece<'a>: std::panic::RefUnwindSafe);
    implements!(tungsten::transport::Piece<'a>: std::clone::Clone);
    implements!(tungsten::transport::Piece<'a>: std::marker::Copy);
    implements!(tungsten::transport::Piece<'a>: std::fmt::Debug);
}

mod transport_Segment {
    fn fields_of_segment(it: tungsten::transport::Segment) {
        if let tungsten::transport::Segment {
            partition: field_partition,
            len: field_len,
            checksum: field_checksum,
            ..
        } = it
        {
            let _: &u32 = &field_partition;
            let _: &u64 = &field_len;
            let _: &u32 = &field_checksum;
        }
    }
    implements!(tungsten::transport::Segment: std::marker::Send);
    implements!(tungsten::transport::Segment: std::marker::Sync);
    implements!(tungsten::transport::Segment: std::marker::Unpin);
    implements!(tungsten::transport::Segment: std::panic::UnwindSafe);
    implements!(tungsten::transport::Segment: std::panic::RefUnwindSafe);
    implements!(tungsten::transport::Segment: std::clone::Clone);
    implements!(tungsten::transport::Segment: std::marker::Copy);
    implements!(tungsten::transport::Segment: std::fmt::Debug);
    implements!(tungsten::transport::Segment: std::cmp::PartialEq);
    implements!(tungsten::transport::Segment: std::cmp::Eq);
}

mod transport_Sink {
    fn store<'this, Own: tungsten::transport::Sink>(
        this: &'this Own,
        map: usize,
        data: tungsten::transport::PendingOutput<'_>,
    ) -> tungsten::Result<bool> {
        Own::store(this, map, data)
    }
    fn delete<'this, Own: tungsten::transport::Sink>(this: &'this Own) -> tungsten::Result<()> {
        Own::delete(this)
    }
    fn is_an_object(it: &dyn tungsten::transport::Sink) {}
    fn extends(it: impl tungsten::transport::Sink) -> impl tungsten::transport::BlockSource {
        it
    }
    struct Required;
    impl tungsten::transport::BlockSource for Required {
        fn locate(
            self: &Self,
            map: usize,
            partitions: std::ops::Range<u32>,
            visit: &mut (dyn std::ops::FnMut(tungsten::transport::Block)),
        ) -> tungsten::Result<()> {
            loop {}
        }
        fn read(
            self: &Self,
            map: usize,
            partition: u32,
            position: u64,
            buffer: &mut [u8],
        ) -> tungsten::Result<()> {
            loop {}
        }
    }
    impl tungsten::transport::Sink for Required {
        fn store(
            self: &Self,
            map: usize,
            data: tungsten::transport::PendingOutput<'_>,
        ) -> tungsten::Result<bool> {
            loop {}
        }
        fn delete(self: &Self) -> tungsten::Result<()> {
            loop {}
        }
    }
    struct All;
    impl tungsten::transport::BlockSource for All {
        fn locate(
            self: &Self,
            map: usize,
            partitions: std::ops::Range<u32>,
            visit: &mut (dyn std::ops::FnMut(tungsten::transport::Block)),
        ) -> tungsten::Result<()> {
            loop {}
        }
        fn read(
            self: &Self,
            map: usize,
            partition: u32,
            position: u64,
            buffer: &mut [u8],
        ) -> tungsten::Result<()> {
            loop {}
        }
        fn damaged(self: &Self, map: usize, partition: u32, problem: &str) -> tungsten::Error {
            loop {}
        }
    }
    impl tungsten::transport::Sink for All {
        fn store(
            self: &Self,
            map: usize,
            data: tungsten::transport::PendingOutput<'_>,
        ) -> tungsten::Result<bool> {
            loop {}
        }
        fn delete(self: &Self) -> tungsten::Result<()> {
            loop {}
        }
    }
}
