//! Tokens of printed IR. Brackets and quotes keep their contents in one token.

#[derive(Clone, Copy)]
pub struct Cursor<'t>(pub &'t str);

/// The tokens of a list, whether spaces or commas part them, up to an unmatched closing bracket.
pub fn words(list: &str) -> impl Iterator<Item = &str> {
    let mut cursor = Cursor(list);
    std::iter::from_fn(move || {
        cursor.eat(",");
        cursor.token()
    })
}

/// Every `@name` in the text, outside strings.
pub fn globals_in(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            rest = &rest[rest.find(['@', '"', ';'])?..];
            match rest.as_bytes()[0] {
                b'"' => rest = rest[1..].split_once('"')?.1,
                b';' => rest = rest.split_once('\n')?.1,
                _ => {
                    let mut cursor = Cursor(rest);
                    let name = cursor.name();
                    rest = cursor.0;
                    return name;
                }
            }
        }
    })
}

impl<'t> Cursor<'t> {
    pub fn skip_space(&mut self) {
        self.0 = self.0.trim_ascii_start();
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        self.skip_space();
        self.0
            .strip_prefix(symbol)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    pub fn expect(&mut self, symbol: &str) -> Option<()> {
        self.eat(symbol).then_some(())
    }

    pub fn peek(mut self) -> Option<&'t str> {
        self.token()
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.token_if(|token| token == word).is_some()
    }

    pub fn token_if(&mut self, accept: impl FnOnce(&str) -> bool) -> Option<&'t str> {
        let mut ahead = *self;
        let token = ahead.token().filter(|token| accept(token))?;
        *self = ahead;
        Some(token)
    }

    pub fn token(&mut self) -> Option<&'t str> {
        self.skip_space();
        let (mut depth, mut quoted) = (0u32, false);
        let ends = |byte: u8| {
            match byte {
                b'"' => quoted = !quoted,
                _ if quoted => {}
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' | b' ' | b'\n' | b',' if depth == 0 => return true,
                b')' | b']' | b'}' | b'>' => depth -= 1,
                _ => {}
            }
            false
        };
        let length = self.0.bytes().position(ends).unwrap_or(self.0.len());
        (length > 0).then(|| self.take(length))
    }

    /// A name with its `%` or `@`.
    pub fn name(&mut self) -> Option<&'t str> {
        self.skip_space();
        let body = self.0.strip_prefix(['%', '@'])?;
        let length = match body.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => (body
                .bytes()
                .position(|byte| !byte.is_ascii_alphanumeric() && !b"-$._".contains(&byte)))
            .unwrap_or(body.len()),
        };
        Some(self.take(length + 1))
    }

    pub fn ty(&mut self) -> Option<&'t str> {
        self.skip_space();
        let start = *self;
        self.token_if(is_type)?;
        self.token_if(|token| token.starts_with("addrspace("));
        Some(self.since(start))
    }

    /// A local, a literal or a constant expression.
    pub fn value(&mut self) -> Option<&'t str> {
        self.skip_space();
        let start = *self;
        let first = self.token_if(is_value)?;
        if EXPRESSIONS.contains(&first) {
            while !self.token()?.starts_with('(') {}
        }
        Some(self.since(start))
    }

    /// The tokens up to the first that `stop` accepts.
    pub fn until(&mut self, stop: impl Fn(&str) -> bool) -> &'t str {
        self.skip_space();
        let start = *self;
        while let Some(token) = self.token_if(|token| !stop(token)) {
            if matches!(token, "align" | "cc") {
                self.token();
            }
        }
        self.since(start)
    }

    pub fn since(&self, start: Self) -> &'t str {
        &start.0[..start.0.len() - self.0.len()]
    }

    fn take(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest;
        taken
    }
}

const EXPRESSIONS: [&str; 12] = [
    "getelementptr",
    "inttoptr",
    "ptrtoint",
    "ptrtoaddr",
    "bitcast",
    "addrspacecast",
    "trunc",
    "add",
    "sub",
    "mul",
    "xor",
    "splat",
];

pub fn is_type(token: &str) -> bool {
    const NAMED: [&str; 11] = [
        "ptr",
        "void",
        "float",
        "double",
        "half",
        "bfloat",
        "fp128",
        "x86_fp80",
        "ppc_fp128",
        "token",
        "metadata",
    ];
    token.starts_with(['{', '<', '[', '%'])
        || NAMED.contains(&token)
        || token
            .strip_prefix('i')
            .is_some_and(|bits| bits.parse::<u32>().is_ok())
}

pub fn is_value(token: &str) -> bool {
    const NAMED: [&str; 7] = [
        "true",
        "false",
        "null",
        "undef",
        "poison",
        "zeroinitializer",
        "none",
    ];
    token.starts_with(|first: char| first.is_ascii_digit() || "%@+-<{[".contains(first))
        || token.starts_with("f0x")
        || token.starts_with("c\"")
        || NAMED.contains(&token)
        || EXPRESSIONS.contains(&token)
}
