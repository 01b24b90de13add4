//! The editor: the list with each type's hardware, zones and price, and what the checks say.

use ratatui::style::Style;
use ratatui::text::Span;

use super::lines::{Line, gap, hang, line, plain, span, spread, stack, wrap};
use super::{Page, cards, details, suggestions, widgets};
use crate::change::Check;
use crate::fleet::{Backing, Choice, InstanceType, Lookup, Verdict, Zone, types_of};
use crate::tui::keys::{Action, key_for};
use crate::tui::state::{App, Editor, Typing};
use crate::{rules, text};

/// The columns that the list, the suggestions and the completions share.
pub struct Grid<'a> {
    app: &'a App,
    editor: &'a Editor,
    name_width: usize,
}

impl Grid<'_> {
    fn zones(&self) -> &[Zone] {
        &self.editor.tracked.group().zones
    }

    fn heading(&self) -> Line {
        let zones = text::join(self.zones().iter().map(|zone| format!("{:>2}", widgets::short_zone(zone))), " ");
        let weight = if self.editor.draft.is_weighted() { " WEIGHT" } else { "" };
        let name_width = self.name_width;
        line(
            format!("    {:<name_width$} vCPU  GiB PODS  {zones}  $/HOUR RUNNING{weight}", "TYPE"),
            self.app.theme.muted,
        )
    }

    /// A type's name, hardware, zones and price.
    pub fn cells(&self, label: Line, instance_type: &InstanceType, selected: bool) -> Line {
        let (theme, catalogue) = (&self.app.theme, self.editor.catalogue());
        let spec = catalogue.specs.get(instance_type);
        let pods = match &self.editor.plan.group.backing {
            Backing::Asg(group) => spec.and_then(|spec| rules::hardware::max_pods(group, spec, catalogue)),
            Backing::Pool(_) => None,
        };
        let figure =
            |value: Option<String>, width: usize| plain(format!("{:>width$}", value.as_deref().unwrap_or("–")));
        let mut cells = label;
        cells.extend([
            span(instance_type.as_str(), if selected { theme.selected } else { Style::new() }),
            gap(self.name_width.saturating_sub(instance_type.as_str().len())),
            figure(spec.map(|spec| spec.vcpus.to_string()), 5),
            figure(spec.map(|spec| text::gib(spec.memory_mib)), 5),
            figure(pods.map(|pods| pods.to_string()), 5),
            gap(1),
        ]);
        let lacking = catalogue.zones_lacking(instance_type, self.zones());
        for zone in self.zones() {
            let (glyph, style) = match &lacking {
                None => ("?", theme.muted),
                Some(lacking) if lacking.contains(&zone) => ("✗", theme.failing),
                Some(_) => ("✓", theme.ok),
            };
            cells.extend([gap(widgets::short_zone(zone).len().max(2)), span(glyph, style)]);
        }
        cells.push_span(self.price(instance_type));
        cells
    }

    /// Only the name and the price, where the rest is needed for words.
    pub fn brief(&self, mut label: Line, instance_type: &InstanceType) -> Line {
        label.extend([
            plain(format!("{instance_type:<0$}", self.name_width)),
            self.price(instance_type),
            span(" $/h", self.app.theme.muted),
        ]);
        label
    }

    fn price(&self, instance_type: &InstanceType) -> Span<'static> {
        let group = self.editor.tracked.group();
        let price = rules::hourly(group.purchase, &group.zones, instance_type, self.app.prices.of(&group.id));
        plain(format!(
            "{:>8}",
            price.map_or("–".into(), |price| format!("{price:.0$}", if price < 10.0 { 4 } else { 2 }))
        ))
    }

    fn row(&self, index: usize, choice: &Choice, width: usize) -> Line {
        let (theme, editor, instance_type) = (&self.app.theme, self.editor, &choice.instance_type);
        let selected = index == editor.draft.cursor();
        let mut cells = self.cells(line(format!("{:>2} ", index + 1), theme.muted), instance_type, selected);
        let running =
            editor.tracked.mixes.last().map(|(_, mix)| mix.get(instance_type).copied().unwrap_or(0).to_string());
        cells.push_span(plain(format!("{:>8}", running.as_deref().unwrap_or("–"))));
        if editor.draft.is_weighted() {
            cells.push_span(plain(format!("{:>7}", choice.weight.map_or("–".into(), |weight| weight.to_string()))));
        }
        let room = width.saturating_sub(cells.width() + 3);
        cells.extend(self.remark(index, choice, room).into_iter().flat_map(|remark| [gap(2), remark]));
        widgets::list_row(cells.spans, selected, theme, width)
    }

    /// The worst thing about a type, or else what the edit did to it.
    fn remark(&self, index: usize, choice: &Choice, room: usize) -> Option<Span<'static>> {
        let (theme, editor, instance_type) = (&self.app.theme, self.editor, &choice.instance_type);
        let own = |check: &&Check| check.instance_type.as_ref() == Some(instance_type) && check.blocks();
        let lacking = editor.catalogue().zones_lacking(instance_type, self.zones()).unwrap_or_default();
        let before = editor.draft.original().iter().enumerate().find(|(_, it)| it.instance_type == *instance_type);
        Some(match (editor.raised().find(own), before) {
            _ if editor.catalogue().specs.lookup(instance_type) == Lookup::Absent => {
                span("no such type here", theme.failing)
            }
            _ if !lacking.is_empty() => {
                let full = format!("not offered in {}", text::join(&lacking, ", "));
                let short =
                    format!("not offered in {}", text::join(lacking.iter().map(|it| widgets::short_zone(it)), " "));
                span(if full.len() <= room { full } else { short }, theme.warn)
            }
            (Some(check), _) => span(check.code.as_str(), theme.failing),
            (None, None) => span("added", theme.ok),
            (None, Some((_, was))) if was.weight != choice.weight => span("new weight", theme.ok),
            (None, Some((was, _))) if was != index => span(format!("was {}", was + 1), theme.muted),
            _ => return None,
        })
    }
}

pub fn page(app: &App, editor: &Editor, width: usize, height: usize) -> Page {
    let (theme, group, draft) = (&app.theme, editor.tracked.group(), &editor.draft);
    let completions = editor.completions();
    let suggested = editor.suggestions.iter().flatten().take(suggestions::MOST).map(|it| &it.instance_type);
    let types = draft.types();
    let names = types.iter().chain(suggested).chain(completions.iter().copied());
    let grid = Grid {
        app,
        editor,
        name_width: names.map(|instance_type| instance_type.as_str().len()).max().unwrap_or(0).max(11),
    };

    let mut list = vec![grid.heading()];
    list.extend(draft.choices().iter().enumerate().map(|(index, choice)| grid.row(index, choice, width)));
    if types.is_empty() {
        list.push(line(format!("    The list is empty. {} adds a type.", key_for(Action::Add)), theme.muted));
    }
    let removed = types_of(draft.original()).without(&types);
    if !removed.is_empty() {
        list.extend(hang(span("    removed ", theme.failing.not_bold()), &removed.to_string(), theme.muted, width));
    }
    let (body, foot) = match &editor.typing {
        Some((Typing::Types, input)) => {
            let room = height.saturating_sub(list.len() + 5).max(5);
            let mut foot = suggestions::completions(&grid, app, editor, &completions, width, room.min(height / 2));
            foot.push(widgets::field(vec![plain("Add "), span("› ", theme.accent)], input, width));
            (list, foot)
        }
        Some((Typing::Weight, input)) => {
            let instance_type = draft.current().map(|choice| choice.instance_type.as_str()).unwrap_or_default();
            (
                list,
                vec![widgets::field(
                    vec![plain(format!("Weight of {instance_type} ")), span("› ", theme.accent)],
                    input,
                    width,
                )],
            )
        }
        None => {
            let body = stack([list, checks(app, editor, width), suggestions::suggested(&grid, app, editor, width)]);
            let foot = outlook(app, editor, width);
            let now = as_it_is(app, editor, width, height.saturating_sub(body.len() + foot.len() + 4));
            (stack([body, widgets::section("As it is now", "", now, theme, width)]), foot)
        }
    };
    let about = format!(" · {} · {}", group.purchase, details::order_in_words(group));
    let title = widgets::title_within(app, "Edit", &group.id, width.saturating_sub("Edit ".len() + about.len()));
    Page {
        title: vec![title, span(about, theme.muted)].into(),
        note: Line::default(),
        body,
        foot,
        cursor: Some(draft.cursor() + 1),
    }
}

/// The group's details, or only its layers, or nothing: whatever the room that is left can take.
fn as_it_is(app: &App, editor: &Editor, width: usize, room: usize) -> Vec<Line> {
    const MOST_TYPES: usize = 6;
    let cards = cards::lines(&editor.tracked.row, &app.theme, width, MOST_TYPES);
    match room.checked_sub(cards.len()) {
        None => Vec::new(),
        Some(0..12) => cards,
        Some(_) => details::body(app, &editor.tracked, width, MOST_TYPES).into_iter().take(room).collect(),
    }
}

fn checks(app: &App, editor: &Editor, width: usize) -> Vec<Line> {
    let said = |check: &Check| {
        let verdict = if check.blocks() { Verdict::Failing } else { Verdict::Warn };
        widgets::said(
            verdict,
            &format!("{}: {}", check.code, super::in_keys::sentence(&check.message)),
            &app.theme,
            width,
        )
    };
    let mut lines: Vec<Line> = editor.raised().flat_map(said).collect();
    if !editor.lacking().is_empty() {
        let offer = span(" drops the types that a zone lacks.", app.theme.muted);
        lines.push(vec![gap(2), span(key_for(Action::DropLacking), app.theme.accent), offer].into());
    }
    lines
}

/// What Enter would plan, and the age of the prices.
fn outlook(app: &App, editor: &Editor, width: usize) -> Vec<Line> {
    let (theme, plan, group) = (&app.theme, &editor.plan, editor.tracked.group());
    let blocks = editor.raised().filter(|check| check.blocks()).count();
    let nodes = match plan.nodes_replaced {
        0 => "no nodes replaced".into(),
        count => format!("{} replaced", text::count(count, "node")),
    };
    let state = match () {
        _ if plan.unchanged => line("No change yet", theme.muted),
        _ if blocks > 0 => line(format!("✖ Blocked by {}", text::count(blocks, "check")), theme.failing),
        _ => vec![span("✓ ", theme.ok), plain(format!("via {}: {nodes}", plan.route))].into(),
    };
    let prices = line(app.prices.label(group, &editor.draft.types(), app.now), theme.muted);
    let mut lines: Vec<Line> =
        plan.cost.iter().filter(|_| !plan.unchanged).flat_map(|it| wrap(it, theme.muted, width)).collect();
    lines.push(spread(state, prices, width));
    lines
}
