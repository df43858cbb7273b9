//! The line table of shared code: the lines on which its sites agree, and marks that lead to the rest.

use std::fmt::Write;

use crate::asm::listing::parse::file_number;
use crate::asm::listing::program::keep;
use crate::records::source_map::{Mark, Meaning, NO_COMMON_FILE, Place, Source, SourceMap};

/// What a `.loc` directive states.
#[derive(Clone, Copy)]
pub struct Location {
    pub file: u64,
    pub line: u32,
    column: u32,
    mark: Option<Mark>,
}

/// One use of a stub, and the location of each instruction that it stands for.
pub struct Use {
    pub function: usize,
    pub site: Option<Mark>,
    pub locations: Vec<Option<Location>>,
}

#[derive(Default)]
pub struct Lines {
    pub source_map: SourceMap,
    /// The number of the file for code on no common line, if there is a line table.
    no_common_file: Option<u64>,
}

impl Location {
    pub fn parse(directive: &str) -> Option<Self> {
        let mut words = directive.strip_prefix("\t.loc\t")?.split(' ');
        Some(Self {
            file: words.next()?.parse().ok()?,
            line: words.next()?.parse().ok()?,
            column: words.next()?.parse().ok()?,
            mark: (words.skip_while(|&word| word != "discriminator").nth(1))
                .and_then(|number| Mark::of_discriminator(number.parse().ok()?)),
        })
    }

    /// The directive, with this mark. Whether it starts a statement stays as the last one had it.
    pub fn with_mark(self, mark: Option<Mark>) -> &'static str {
        let mut text = format!("\t.loc\t{} {} {}", self.file, self.line, self.column);
        mark.inspect(|mark| _ = write!(text, " discriminator {mark}"));
        keep(&text)
    }

    pub fn again(self) -> &'static str {
        self.with_mark(self.mark)
    }
}

impl Lines {
    /// Adds a file to the numbered `.file` directives.
    pub fn new(source_map: SourceMap, files: &mut Vec<&str>) -> Self {
        let no_common_file = files
            .iter()
            .copied()
            .filter_map(file_number)
            .max()
            .map(|last| last + 1);
        files.extend(
            no_common_file.map(|file| keep(&format!("\t.file\t{file} \"{NO_COMMON_FILE}\""))),
        );
        Self {
            source_map,
            no_common_file,
        }
    }

    pub fn site(&mut self, function: usize, locations: Vec<Option<Location>>) -> Use {
        // The last instruction may be a call to shared code, which returns to this site too.
        let last = locations.last().copied().flatten();
        Use {
            function,
            site: last.map(|last| self.source_map.mark(Meaning::Site(last.mark))),
            locations,
        }
    }

    /// The directive for the instruction `from_end` before the end of these uses. It starts no
    /// statement: a breakpoint on the line is for the site.
    pub fn shared<'u>(
        &mut self,
        uses: impl Iterator<Item = &'u Use>,
        from_end: usize,
    ) -> Option<&'static str> {
        let no_common_file = self.no_common_file?;
        let reaching =
            uses.filter_map(|it| Some((it.site, *it.locations.iter().nth_back(from_end)?)));
        let reaching: Vec<_> = reaching.collect();
        let place = |&(site, at): &(Option<Mark>, Option<Location>)| {
            at.and_then(|at| {
                Some((
                    site?,
                    Place(Source::Line(at.file, at.line, at.column), at.mark),
                ))
            })
        };
        let mark =
            (self.source_map).mark(Meaning::Shared(reaching.iter().filter_map(place).collect()));
        let lines = reaching
            .iter()
            .map(|(_, at)| at.map(|at| (at.file, at.line)));
        let common = lines.reduce(|a, b| a.filter(|_| a == b)).flatten();
        let (file, line) = common
            .filter(|&(_, line)| line != 0)
            .unwrap_or((no_common_file, 1));
        Some(keep(&format!(
            "\t.loc\t{file} {line} 0 is_stmt 0 discriminator {mark}"
        )))
    }

    /// The directive for code that stands for nothing in the source.
    pub fn none(&self) -> Option<&'static str> {
        (self.no_common_file).map(|file| keep(&format!("\t.loc\t{file} 1 0 is_stmt 0")))
    }
}
