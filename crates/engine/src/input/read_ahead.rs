//! Decompresses on a thread of its own. In the tokenizer's turn it would keep every worker waiting.

use std::io::{self, Cursor, Read};

use crossbeam_channel::{Receiver, Sender, bounded};

const BLOCK: usize = 512 << 10;
/// Enough to fill one of the stream's blocks without waiting.
const BLOCKS_AHEAD: usize = 4;

pub(super) struct ReadAhead {
    filled: Receiver<io::Result<Vec<u8>>>,
    spent: Sender<Vec<u8>>,
    current: Cursor<Vec<u8>>,
}

impl ReadAhead {
    /// The thread ends with the input, or at its next block once this is dropped.
    pub(super) fn start(mut reader: impl Read + Send + 'static) -> io::Result<Self> {
        let ((send, filled), (spent, reuse)) =
            (bounded(BLOCKS_AHEAD), bounded::<Vec<u8>>(BLOCKS_AHEAD));
        std::thread::Builder::new().spawn(move || {
            loop {
                let mut block = reuse.try_recv().unwrap_or_default();
                block.resize(BLOCK, 0);
                let (len, outcome) = super::stream::fill(&mut reader, &mut block);
                block.truncate(len);
                // What came before an error is good, and goes first.
                let wanted = len == 0 || send.send(Ok(block)).is_ok();
                if let Err(error) = outcome {
                    let _ = send.send(Err(error));
                    return;
                }
                if len < BLOCK || !wanted {
                    return;
                }
            }
        })?;
        Ok(Self { filled, spent, current: Cursor::default() })
    }
}

impl Read for ReadAhead {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64
            && let Ok(next) = self.filled.recv()
        {
            let _ = self
                .spent
                .try_send(std::mem::replace(&mut self.current, Cursor::new(next?)).into_inner());
        }
        self.current.read(into)
    }
}
