//! Every screen is a list of lines, so any size is safe. These cut, pad, wrap and arrange them.

use std::borrow::Cow;

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::text;

pub type Line = ratatui::text::Line<'static>;

/// The one way that text enters a line, so none can carry a control character.
pub fn span(content: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(text::clean(content.as_ref()).into_owned(), style)
}

pub fn plain(content: impl AsRef<str>) -> Span<'static> {
    span(content, Style::new())
}

pub fn line(content: impl AsRef<str>, style: Style) -> Line {
    span(content, style).into()
}

pub fn gap(width: usize) -> Span<'static> {
    Span::raw(" ".repeat(width))
}

fn take_width(chars: impl Iterator<Item = char>, mut room: usize) -> impl Iterator<Item = char> {
    chars.map_while(move |c| {
        room = room.checked_sub(c.width().unwrap_or(0))?;
        Some(c)
    })
}

/// At most `width` wide, ending in an ellipsis if anything was cut.
pub fn cut(mut line: Line, width: usize) -> Line {
    if line.width() <= width {
        return line;
    }
    let mut room = width.saturating_sub(1);
    for mut span in std::mem::take(&mut line.spans) {
        if span.width() > room {
            let kept = take_width(span.content.chars(), room).chain((width > 0).then_some('…'));
            span.content = Cow::Owned(kept.collect());
            line.spans.push(span);
            break;
        }
        room -= span.width();
        line.spans.push(span);
    }
    line
}

/// At most `height` lines, ending in an ellipsis if any were left out.
pub fn trail_off(mut lines: Vec<Line>, height: usize, width: usize) -> Vec<Line> {
    if lines.len() > height {
        lines.truncate(height);
        if let Some(last) = lines.last_mut() {
            last.push_span(plain(" …"));
            *last = cut(std::mem::take(last), width);
        }
    }
    lines
}

/// Exactly `width` wide.
pub fn fit(line: impl Into<Line>, width: usize) -> Vec<Span<'static>> {
    let line = cut(line.into(), width);
    let (padding, under) = (gap(width.saturating_sub(line.width())), line.style);
    let spans = line.spans.into_iter().chain([padding]);
    spans.map(|span| Span { style: under.patch(span.style), ..span }).collect()
}

/// Shortens a name in the middle: generated names differ at their ends.
pub fn shorten(name: &str, width: usize) -> String {
    if name.width() <= width {
        return name.to_owned();
    }
    let room = width.saturating_sub(1);
    // A name that is folded already keeps its one gap.
    if let Some((head, tail)) = name.rsplit_once('…').filter(|(_, tail)| tail.width() < room) {
        return format!("{}…{tail}", String::from_iter(take_width(head.chars(), room - tail.width())));
    }
    let tail: Vec<char> = take_width(name.chars().rev(), room * 2 / 5).collect();
    let head = take_width(name.chars(), room - room * 2 / 5);
    head.chain((width > 0).then_some('…')).chain(tail.into_iter().rev()).collect()
}

/// `left` and `right` at the two ends of one line. The left gives way.
pub fn spread(left: impl Into<Line>, right: impl Into<Line>, width: usize) -> Line {
    let right = right.into();
    let mut spans = fit(left, width.saturating_sub(right.width() + 1));
    spans.push(gap(1));
    spans.extend(right.spans);
    spans.into()
}

/// A paragraph that hangs from `lead`.
pub fn hang(lead: impl Into<Line>, content: &str, style: Style, width: usize) -> Vec<Line> {
    let mut lead = lead.into();
    let indent = lead.width();
    // Types, zones and flags have hyphens, and must stay whole to be read or copied.
    let options = textwrap::Options::new(width.saturating_sub(indent).max(8))
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let content = text::clean(content);
    let hung = |part| {
        let mut line = std::mem::replace(&mut lead, gap(indent).into());
        line.push_span(span(part, style));
        line
    };
    textwrap::wrap(&content, options).into_iter().map(hung).collect()
}

pub fn wrap(content: &str, style: Style, width: usize) -> Vec<Line> {
    hang(Line::default(), content, style, width)
}

pub fn wrap_cell(content: &str, style: Style, width: usize) -> Vec<Line> {
    crate::wrap::cell(&text::clean(content), width).iter().map(|part| line(part, style)).collect()
}

/// Breaks at the edge and keeps every space, for patches and for what has no space to break at.
pub fn fold(content: &str, style: Style, width: usize) -> Vec<Line> {
    let (mut rest, mut lines) = (content, Vec::new());
    loop {
        let part: String = take_width(rest.chars(), width.max(2)).collect();
        rest = &rest[part.len()..];
        lines.push(line(&part, style));
        if rest.is_empty() || part.is_empty() {
            return lines;
        }
    }
}

/// `─ title ─────── note ─`
pub fn rule(title: impl Into<Line>, note: impl Into<Line>, style: Style, width: usize) -> Line {
    let (title, note) = (cut(title.into(), width.saturating_sub(4)), note.into());
    let mut spans = vec![span("─", style)];
    if title.width() > 0 {
        spans.extend([gap(1)].into_iter().chain(title.spans).chain([gap(1)]));
    }
    let room = width.saturating_sub(spans.iter().map(Span::width).sum());
    let note = cut(note, room.saturating_sub(4));
    if note.width() > 1 {
        spans.extend([span("─".repeat(room - note.width() - 3), style), gap(1)]);
        spans.extend(note.spans.into_iter().chain([gap(1), span("─", style)]));
    } else {
        spans.push(span("─".repeat(room), style));
    }
    spans.into()
}

/// A box `width` wide with `height` lines inside.
pub fn boxed(title: Line, mut inside: Vec<Line>, style: Style, width: usize, height: usize) -> Vec<Line> {
    inside.resize(height, Line::default());
    let between = |left: &str, middle: Vec<Span<'static>>, right: &str| -> Line {
        [span(left, style)].into_iter().chain(middle).chain([span(right, style)]).collect()
    };
    let edge = |title| rule(title, Line::default(), style, width.saturating_sub(2)).spans;
    let mut lines = vec![between("╭", edge(title), "╮")];
    lines.extend(inside.into_iter().map(|line| between("│ ", fit(line, width.saturating_sub(4)), " │")));
    lines.push(between("╰", edge(Line::default()), "╯"));
    lines
}

/// Columns of lines, each with its width, side by side.
pub fn beside(columns: Vec<(Vec<Line>, usize)>, space: usize) -> Vec<Line> {
    let height = columns.iter().map(|(lines, _)| lines.len()).max().unwrap_or(0);
    let mut joined = vec![Line::default(); height];
    for (index, (mut lines, width)) in columns.into_iter().enumerate() {
        lines.resize(height, Line::default());
        for (whole, part) in joined.iter_mut().zip(lines) {
            whole.spans.extend((index > 0).then(|| gap(space)).into_iter().chain(fit(part, width)));
        }
    }
    joined
}

/// Blocks of lines with an empty line between them. Empty blocks take no room.
pub fn stack(blocks: impl IntoIterator<Item = Vec<Line>>) -> Vec<Line> {
    let blocks: Vec<Vec<Line>> = blocks.into_iter().filter(|block| !block.is_empty()).collect();
    blocks.join(&Line::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_both_ends() {
        assert_eq!(shorten("workers-20260101120000000001", 16), "workers-2…000001");
        assert_eq!(shorten("web", 3), "web");
        assert_eq!(shorten("general-purpose…0011", 12), "general…0011");
    }

    #[test]
    fn nothing_is_ever_wider_than_asked() {
        for width in 0..30 {
            let wide = || Line::from(vec![plain("節点群 "), plain("prod/web 節点")]);
            assert_eq!(Line::from(fit(wide(), width)).width(), width);
            assert!(shorten("節点群-workers-節点", width).width() <= width);
            assert_eq!(rule(wide(), wide(), Style::new(), width).width(), width.max(1));
        }
    }
}
