//! Tool calls that wait for their result, so that a failure can name its call.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// A call that never gets a result must not stay in the cursor for good.
const MOST: usize = 32;

/// Each call's id, with its redacted line.
#[derive(Default, Serialize, Deserialize)]
pub struct OpenCalls(VecDeque<(String, String)>);

impl OpenCalls {
    pub fn open(&mut self, id: Option<&str>, line: &str) {
        if self.0.len() == MOST {
            self.0.pop_front();
        }
        self.0.extend(id.map(|id| (id.to_owned(), line.to_owned())));
    }

    pub fn line(&self, id: &str) -> Option<&str> {
        self.0.iter().find(|(open, _)| open == id).map(|(_, line)| line.as_str())
    }

    /// The line of the call that has ended.
    pub fn close(&mut self, id: Option<&str>) -> Option<String> {
        let at = self.0.iter().position(|(open, _)| Some(open.as_str()) == id)?;
        self.0.remove(at).map(|(_, line)| line)
    }
}
