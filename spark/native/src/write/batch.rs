//! What `Batch.java` fills: entries of a partition, a length and that many bytes, in the CPU's byte order.
//!
//! An entry is a record, or a piece of one that is larger than the batch. The engine keeps a partition's
//! bytes in arrival order, so the pieces meet again in the output.

pub(crate) fn entries(mut batch: &[u8]) -> impl Iterator<Item = (u32, &[u8])> + Clone {
    std::iter::from_fn(move || {
        let (header, rest) = batch.split_first_chunk::<8>()?;
        let [partition, len]: [u32; 2] = bytemuck::cast(*header);
        let bytes;
        (bytes, batch) = rest.split_at(len as usize);
        Some((partition, bytes))
    })
}
