//! `nodedrift suggest`: the types that would be safe fallbacks for a group.

use std::time::Duration;

use anyhow::anyhow;
use jiff::Timestamp;
use serde_json::json;

use super::{Exit, layout, out};
use crate::fleet::{AsgGroup, Backing, Choice, Group, GroupName, Layer, Prices, TypeList};
use crate::inventory::LimitReads;
use crate::rules::{Suggestion, suggest};
use crate::service::{self, Context, Format};
use crate::text;

/// Prices only refine the order, so the answer does not wait long for them.
const PRICE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(value_name = "CLUSTER/GROUP")]
    group: GroupName,
}

pub async fn run(context: &Context, args: Args) -> anyhow::Result<Exit> {
    let (aws, group) = service::locate(context, &args.group).await?;
    let refusal = |why: String| anyhow!("no suggestions for {}: {why}", group.id);
    let backing = match &group.backing {
        Backing::Asg(backing) => backing,
        Backing::Pool(_) => return Err(refusal("a pool falls back by itself, on any type that it allows".into())),
    };
    let list = backing.listed().ok_or_else(|| {
        refusal(match &group.effective {
            Layer::Attributes(attributes) => format!("it selects by attributes ({attributes}), and has no list"),
            Layer::Unreadable(error) => error.to_string(),
            _ => "it lists no type".to_owned(),
        })
    })?;
    // The region's recent activities tell the catalogue which types have just run out.
    let limits = LimitReads::for_findings([backing], &aws.known_catalogue(), Timestamp::now());
    let _ = tokio::join!(aws.full_catalogue(), aws.recent_activities(), limits.read(&aws));
    let catalogue = aws.catalogue(&[]).await;
    let unpriced = suggest(backing, &list, &catalogue, &Prices::default(), Timestamp::now()).map_err(refusal)?;
    let types: TypeList = list.iter().take(1).chain(unpriced.iter().map(|it| &it.instance_type)).cloned().collect();
    let prices = match tokio::time::timeout(PRICE_TIMEOUT, aws.prices(&context.dirs.cache, &types)).await {
        Ok(prices) => prices,
        Err(_) => aws.prices(&context.dirs.cache, &[]).await,
    };
    let suggestions = suggest(backing, &list, &catalogue, &prices, Timestamp::now()).map_err(refusal)?;
    match context.output {
        Format::Json => out::report(
            context.access.demo,
            &json!({ "schema": 1, "group": group.id, "types": list, "suggestions": suggestions }),
        ),
        _ => print_table(&group, backing, &list, &suggestions),
    }
    Ok(Exit::Clean)
}

fn print_table(group: &Group, backing: &AsgGroup, list: &TypeList, suggestions: &[Suggestion]) {
    let zones = if group.zones.is_empty() { "the first type's zones".into() } else { group.zones.join(", ") };
    let Some(best) = suggestions.first() else {
        return out::line(format_args!("No other type matches the first of {list} in all of {zones}."));
    };
    out::paragraph(
        "",
        &format!("Safe fallbacks for {} ({list}; {}) in {zones}, best first:", group.id, group.purchase),
    );
    let header = ["TYPE", "vCPU", "GiB", "PODS", "LIST $/H", "WHY"].map(str::to_owned);
    let rows = suggestions.iter().map(|it| {
        [
            it.instance_type.to_string(),
            it.vcpus.to_string(),
            text::gib(it.memory_mib),
            it.max_pods.map_or_else(|| "-".into(), |pods| pods.to_string()),
            it.hourly_usd.map_or_else(|| "-".into(), |price| format!("{price:.4}")),
            it.reason.clone(),
        ]
    });
    let table = layout::table(&std::iter::once(header).chain(rows).collect::<Vec<_>>());
    table.iter().flatten().for_each(|line| out::line(line.concat().trim_end()));
    out::line("PODS assumes the VPC CNI's defaults.");
    let weight = backing.asg().and_then(|asg| asg.overrides.first()?.weight);
    let added = Choice { instance_type: best.instance_type.clone(), weight };
    let plan = group.command("plan").option("--types", format!("{},{added}", list.argument()));
    out::paragraph("", &format!("To add the first: `{plan}`"));
}
