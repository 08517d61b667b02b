//! Gives tantivy the same terms that the core gives a query.

use memd_core::text::Analyzer;
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

#[derive(Clone, Default)]
pub struct Terms {
    analyzer: Analyzer,
    /// The terms of the current text, each ended by a space.
    spelled: String,
    token: Token,
}

pub struct Stream<'a> {
    terms: std::str::SplitTerminator<'a, char>,
    token: &'a mut Token,
}

impl Tokenizer for Terms {
    type TokenStream<'a> = Stream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Stream<'a> {
        self.spelled.clear();
        self.analyzer.analyze(text, |term| self.spelled.extend([term, " "]));
        self.token.reset();
        Stream { terms: self.spelled.split_terminator(' '), token: &mut self.token }
    }
}

impl TokenStream for Stream<'_> {
    fn advance(&mut self) -> bool {
        let Some(term) = self.terms.next() else { return false };
        term.clone_into(&mut self.token.text);
        self.token.position = self.token.position.wrapping_add(1);
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
