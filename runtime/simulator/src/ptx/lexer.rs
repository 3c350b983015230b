//! Splits PTX into tokens.

use super::Number;
use crate::Error;

/// A cursor over the tokens of a text. At the end, the token is empty.
pub struct Lexer<'a> {
    text: &'a str,
    /// The token under the cursor, and where it ends.
    token: &'a str,
    end: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Self {
            text: text.trim_end_matches('\0'),
            token: "",
            end: 0,
        };
        lexer.take();
        lexer
    }

    pub fn peek(&self) -> &'a str {
        self.token
    }

    pub fn take(&mut self) -> &'a str {
        let rest = skip_blanks(&self.text[self.end..]);
        let length = token_length(rest);
        self.end = self.text.len() - rest.len() + length;
        std::mem::replace(&mut self.token, &rest[..length])
    }

    /// Takes the token if it is this one.
    pub fn accept(&mut self, token: &str) -> bool {
        let is_next = self.token == token;
        if is_next {
            self.take();
        }
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Result<(), Error> {
        if self.accept(token) {
            return Ok(());
        }
        Err(self.expected(&format!("`{token}`")))
    }

    /// Takes everything up to and including this token.
    pub fn skip_past(&mut self, token: &str) -> Result<(), Error> {
        while !self.token.is_empty() && self.token != token {
            self.take();
        }
        self.expect(token)
    }

    /// Takes the token, and the rest of its line.
    pub fn take_line(&mut self) -> &'a str {
        let line = self.text[self.end..].split('\n').next().unwrap_or_default();
        self.end += line.len();
        self.take();
        line
    }

    pub fn at_name(&self) -> bool {
        self.token
            .starts_with(|c: char| c.is_ascii_alphabetic() || "_$%".contains(c))
    }

    pub fn name(&mut self) -> Result<&'a str, Error> {
        if self.at_name() {
            return Ok(self.take());
        }
        Err(self.expected("a name"))
    }

    pub fn number(&mut self) -> Result<Number, Error> {
        let is_negative = self.accept("-");
        let number = number(self.token).ok_or_else(|| self.expected("a number"))?;
        self.take();
        Ok(match number {
            Number::Integer(value) if is_negative => Number::Integer(value.wrapping_neg()),
            Number::Single(value) if is_negative => Number::Single(-value),
            Number::Double(value) if is_negative => Number::Double(-value),
            _ => number,
        })
    }

    pub fn integer(&mut self) -> Result<i64, Error> {
        match self.number()? {
            Number::Integer(value) => Ok(value),
            _ => Err(self.error("expected an integer")),
        }
    }

    /// The `+4`, `+-4` or `-4` after a name, or else 0.
    pub fn offset(&mut self) -> Result<i64, Error> {
        if self.accept("+") || self.token == "-" {
            return self.integer();
        }
        Ok(0)
    }

    pub fn expected(&self, what: &str) -> Error {
        match self.token {
            "" => self.error(&format!("expected {what}, but the text ends")),
            token => self.error(&format!("expected {what}, found `{token}`")),
        }
    }

    pub fn error(&self, message: &str) -> Error {
        let line = self.text[..self.end].matches('\n').count() as u32 + 1;
        Error::Syntax {
            line,
            message: message.into(),
        }
    }
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        let close = match text.as_bytes() {
            [b'/', b'/', ..] => "\n",
            [b'/', b'*', ..] => "*/",
            _ => return text,
        };
        text = text[2..].split_once(close).map_or("", |(_, rest)| rest);
    }
}

fn token_length(text: &str) -> usize {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"_$%".contains(&byte);
    let bytes = text.as_bytes();
    match bytes.first() {
        None => 0,
        Some(b'"') => text[1..].find('"').map_or(text.len(), |end| end + 2),
        Some(b'.') => 1 + bytes[1..].iter().take_while(|&&byte| is_word(byte)).count(),
        Some(&start) if is_word(start) => {
            let is_decimal = |end| start.is_ascii_digit() && text[..end].contains('.');
            let mut end = 1;
            loop {
                end += match bytes[end..] {
                    [b'e' | b'E', b'-' | b'+', ..] if is_decimal(end) => 2,
                    [b':', b':', ..] => 2,
                    [byte, ..] if is_word(byte) || byte == b'.' => 1,
                    _ => return end,
                };
            }
        }
        Some(_) => text.ceil_char_boundary(1),
    }
}

fn number(token: &str) -> Option<Number> {
    let digits = |text: &str, radix| u64::from_str_radix(text.trim_end_matches('U'), radix).ok();
    let integer = match token.as_bytes() {
        [b'0', b'f' | b'F', ..] => {
            return Some(Number::Single(f32::from_bits(
                digits(&token[2..], 16)? as u32
            )));
        }
        [b'0', b'd' | b'D', ..] => {
            return Some(Number::Double(f64::from_bits(digits(&token[2..], 16)?)));
        }
        [b'0', b'x' | b'X', ..] => digits(&token[2..], 16),
        [b'0', b'b' | b'B', ..] => digits(&token[2..], 2),
        _ if token.contains('.') => return token.parse().ok().map(Number::Double),
        [b'0', ..] => digits(token, 8),
        _ => digits(token, 10),
    };
    integer.map(|value| Number::Integer(value as i64))
}
