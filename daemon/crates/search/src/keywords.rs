//! BM25 on tantivy. Queries are built from terms, never parsed, so any string is safe.

use std::path::Path;

use tantivy::directory::MmapDirectory;
use tantivy::query::{BooleanQuery, EnableScoring, Query};
use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{Index, IndexReader, IndexWriter, ReloadPolicy, TantivyDocument, TantivyError, Term};

use crate::IndexError;
use crate::tokenizer::Terms;

const WRITER_BYTES: usize = 32 << 20;

pub struct Document<'a> {
    pub key: u64,
    pub text: &'a str,
    /// Comes back with each match, for filters and ranking.
    pub label: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    pub key: u64,
    pub label: i64,
    pub score: f32,
}

#[derive(Clone, Copy)]
struct Fields {
    key: Field,
    label: Field,
    text: Field,
}

pub struct KeywordIndex {
    index: Index,
    reader: IndexReader,
    fields: Fields,
}

/// Changes that become visible together. It holds memory and threads only while it lives.
pub struct Batch<'a> {
    index: &'a KeywordIndex,
    writer: IndexWriter,
}

fn schema() -> (Schema, Fields) {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default().set_tokenizer("terms").set_index_option(IndexRecordOption::WithFreqs);
    let fields = Fields {
        key: schema.add_u64_field("key", INDEXED | FAST),
        label: schema.add_i64_field("label", FAST),
        text: schema.add_text_field("text", TextOptions::default().set_indexing_options(indexing)),
    };
    (schema.build(), fields)
}

impl KeywordIndex {
    pub fn in_memory() -> Result<Self, IndexError> {
        let (schema, fields) = schema();
        Self::new(Index::create_in_ram(schema), fields)
    }

    pub fn open(folder: &Path) -> Result<Self, IndexError> {
        std::fs::create_dir_all(folder)?;
        let (schema, fields) = schema();
        Self::new(Index::open_or_create(MmapDirectory::open(folder).map_err(TantivyError::from)?, schema)?, fields)
    }

    fn new(index: Index, fields: Fields) -> Result<Self, IndexError> {
        index.tokenizers().register("terms", Terms::default());
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        Ok(Self { index, reader, fields })
    }

    /// What the last commit said it covered.
    pub fn position(&self) -> Result<Option<String>, IndexError> {
        Ok(self.index.load_metas()?.payload)
    }

    /// Whether every file still has its checksum.
    pub fn is_sound(&self) -> bool {
        self.index.validate_checksum().is_ok_and(|damaged| damaged.is_empty())
    }

    pub fn count(&self) -> u64 {
        self.reader.searcher().num_docs()
    }

    pub fn batch(&self) -> Result<Batch<'_>, IndexError> {
        Ok(Batch { index: self, writer: self.index.writer_with_num_threads(1, WRITER_BYTES)? })
    }

    /// How many documents have a term.
    pub fn holders(&self, term: &str) -> u64 {
        self.reader.searcher().doc_freq(&Term::from_field_text(self.fields.text, term)).unwrap_or(0)
    }

    /// Every document that has one of the terms, in no order.
    pub fn search(&self, terms: &[String], mut visit: impl FnMut(Match)) -> Result<(), IndexError> {
        let searcher = self.reader.searcher();
        let query = BooleanQuery::new_multiterms_query(
            terms.iter().map(|term| Term::from_field_text(self.fields.text, term)).collect(),
        );
        let weight = query.weight(EnableScoring::enabled_from_searcher(&searcher))?;
        for segment in searcher.segment_readers() {
            let (keys, labels) = (segment.fast_fields().u64("key")?, segment.fast_fields().i64("label")?);
            weight.for_each(segment, &mut |doc, score| {
                if let (false, Some(key), Some(label)) = (segment.is_deleted(doc), keys.first(doc), labels.first(doc)) {
                    visit(Match { key, label, score });
                }
            })?;
        }
        Ok(())
    }
}

impl Batch<'_> {
    pub fn add(&self, document: Document) -> Result<(), IndexError> {
        let (mut stored, fields) = (TantivyDocument::new(), self.index.fields);
        stored.add_u64(fields.key, document.key);
        stored.add_i64(fields.label, document.label);
        stored.add_text(fields.text, document.text);
        self.writer.add_document(stored)?;
        Ok(())
    }

    pub fn remove(&self, key: u64) {
        self.writer.delete_term(Term::from_field_u64(self.index.fields.key, key));
    }

    /// Commits the changes together with their position, so the two cannot part.
    pub fn commit(mut self, position: &str) -> Result<(), IndexError> {
        let mut commit = self.writer.prepare_commit()?;
        commit.set_payload(position);
        commit.commit()?;
        self.writer.wait_merging_threads()?;
        Ok(self.index.reader.reload()?)
    }
}

#[cfg(test)]
mod tests {
    use memd_core::text::query_terms;

    use super::*;

    #[test]
    fn stems_chinese_and_code_are_found_by_any_query() {
        let index = KeywordIndex::in_memory().unwrap();
        let batch = index.batch().unwrap();
        for (key, text) in ["We migrated the C++ engine", "接口前缀是 /v2", "call foo::bar in parseHeader", "plain C"]
            .iter()
            .enumerate()
        {
            batch.add(Document { key: key as u64, text, label: 0 }).unwrap();
        }
        batch.commit("4").unwrap();
        for (query, expected) in [
            ("migrating", &[0][..]),
            ("C++", &[0]),
            ("前缀", &[1]),
            ("\"foo::bar", &[2]),
            ("header", &[2]),
            ("*:(", &[]),
        ] {
            let mut keys = Vec::new();
            index.search(&query_terms(query), |found| keys.push(found.key)).unwrap();
            assert_eq!(keys, expected, "{query}");
        }
        assert_eq!(index.position().unwrap().as_deref(), Some("4"));
    }
}
