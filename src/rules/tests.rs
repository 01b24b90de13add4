use std::sync::Arc;

use jiff::Timestamp;

use super::{assess, *};
use crate::fleet::{Catalogue, Group, Prices, TypeList};
use crate::inventory::testing::Scene;

/// `prod/web` with all that can be known of it. `group` is its body, and may be followed by more tables.
async fn web(group: &str) -> (Group, Arc<Catalogue>, Prices) {
    let scene = Scene::new(&format!("[[group]]\nname = 'prod/web'\n{}", group.replace("; ", "\n")));
    let (aws, cache) = (scene.aws().await, tempfile::tempdir().unwrap());
    let group = crate::inventory::read_named(&aws, &"prod/web".parse().unwrap()).await.unwrap().remove(0);
    aws.recent_activities().await.unwrap();
    let priced = TypeList::of(["m4.large", "m5.large", "m5a.large", "m6a.large", "m6i.large", "m5.xlarge"]);
    (group, aws.full_catalogue().await, aws.prices(cache.path(), &priced).await)
}

async fn suggested(group: &str) -> Vec<String> {
    let (group, catalogue, prices) = web(group).await;
    let suggestions =
        suggest(group.asg_group(), &group.asg_group().listed().unwrap(), &catalogue, &prices, Timestamp::now())
            .unwrap();
    suggestions.into_iter().map(|it| it.instance_type.to_string()).collect()
}

#[tokio::test]
async fn only_true_stand_ins_are_suggested_and_the_cheapest_comes_first() {
    let found = suggested("types = ['m5.large', 'm6i.large']; [not_offered]; 'm7a.large' = ['c']").await;
    assert_eq!(found[..2], ["m5a.large", "m6a.large"]);
    for (unfit, why) in [
        ("m6i.large", "listed"),
        ("m4.large", "fewer pods"),
        ("t3.large", "burstable"),
        ("m6g.large", "arm64"),
        ("m7a.large", "not in every zone"),
        ("c5.large", "less memory"),
        ("m5.xlarge", "more vCPUs"),
    ] {
        assert!(!found.contains(&unfit.to_owned()), "{why}");
    }
    let for_nitro = suggested("types = ['t3.large']").await;
    assert!(for_nitro.contains(&"t3a.large".to_owned()) && !for_nitro.contains(&"t2.large".to_owned()));
    assert!(!suggested("types = ['m5.xlarge']").await.contains(&"g4dn.xlarge".to_owned()));
    assert_eq!(suggested("types = ['g4dn.xlarge']").await, [""; 0]);
}

#[tokio::test]
async fn suggestions_follow_the_launch_settings_and_the_operating_system() {
    let template = "[templates.t]; versions = [{ data = { CpuOptions = { CoreCount = 1, ThreadsPerCore = 2 } } }]";
    let found = suggested(&format!("types = ['m5.large']; template = 't:1'; {template}")).await;
    assert!(found.contains(&"m6a.large".to_owned()) && !found.contains(&"m7a.large".to_owned()));

    let (group, catalogue, prices) = web("types = ['m5.large']; ami_type = 'WINDOWS_CORE_2022_x86_64'").await;
    let found = suggest(group.asg_group(), &TypeList::of(["m5.large"]), &catalogue, &prices, Timestamp::now());
    assert_eq!(found.unwrap()[0].max_pods, Some(9));
}

#[tokio::test]
async fn a_type_that_just_ran_out_anywhere_in_the_region_comes_last() {
    let neighbour = |age| {
        format!(
            "types = ['m5.large']; [[group]]; name = 'ci/x'; types = ['m5a.large']; failures = [{{ age = '{age}', type = 'm5a.large' }}]"
        )
    };
    assert_eq!(suggested(&neighbour("3m")).await.last().unwrap(), "m5a.large");
    assert_eq!(suggested(&neighbour("2h")).await.first().unwrap(), "m5a.large");
}

#[tokio::test]
async fn costs_say_what_the_wrong_type_gains_or_loses() {
    let (group, catalogue, prices) =
        web("types = ['m5.large']; running = { 'm5.large' = 1, 'm4.large' = 2, 'm5.xlarge' = 1 }").await;
    let row = assess(Arc::new(group), catalogue, None, &[], Timestamp::now());
    let lines = cost_lines(&row, &prices, Timestamp::now());
    // (0.096 + 2 × 0.1 + 0.192) × 730 hours.
    assert!(lines[0].starts_with("$356 a month at Linux list prices"), "{lines:?}");
    assert_eq!(lines[1], "m4.large×2 in place of m5.large: same vCPUs, same GiB, +$5.84 a month.");
    assert_eq!(lines[2], "m5.xlarge×1 in place of m5.large: +2 vCPUs, +8 GiB, +$70.08 a month.");
    let unpriced = cost_lines(&row, &Prices::default(), Timestamp::now());
    assert_eq!(
        (&*unpriced[0], &*unpriced[2]),
        ("List price: -", "m5.xlarge×1 in place of m5.large: +2 vCPUs, +8 GiB.")
    );

    let difference = |prices| monthly_difference(&row.group, &TypeList::of(["m5a.large"]), &row.catalogue, prices);
    assert_eq!(
        difference(&prices).unwrap(),
        "-$42.34 a month at list prices: $356 now, $314 once it runs m5a.large×5."
    );
    let mut short = crate::fleet::Group::clone(&row.group);
    short.capacity.iter_mut().for_each(|it| it.sizes.desired = 2 * it.in_service);
    let at_full_size = monthly_difference(&short, &TypeList::of(["m5a.large"]), &row.catalogue, &prices).unwrap();
    assert!(at_full_size.ends_with("$356 now, $628 once it runs m5a.large×10."), "{at_full_size}");
    assert_eq!(difference(&Prices::default()), None);
}

#[tokio::test]
async fn a_spot_group_is_priced_as_spot() {
    let (group, _, prices) = web("types = ['m5.large']; spot = true").await;
    let instance_type = &group.asg_group().listed().unwrap()[0];
    assert!(
        hourly(group.purchase, &group.zones, instance_type, &prices).unwrap()
            < prices.on_demand(instance_type).unwrap()
    );
}

#[tokio::test]
async fn the_timeline_claims_a_cause_only_with_evidence() {
    let story = async |failure: &str| {
        let running = "running = [{ type = 'm4.large', age = '60m', zone = 'a' }, { type = 'm5.large', age = '9d' }]";
        let (group, ..) = web(&format!("types = ['m5.large', 'm4.large']; {running}; failures = [{failure}]")).await;
        let events = timeline(&group, &[]);
        assert!(events.is_sorted_by(|newer, older| newer.at >= older.at));
        events.into_iter().find(|event| event.text.starts_with("m4.large first launched")).unwrap().text
    };
    let shortage = |age: &str, zone: char| format!("{{ age = '{age}', type = 'm5.large', zone = '{zone}' }}");
    assert!(story(&shortage("61m", 'a')).await.ends_with("after m5.large ran out in us-east-1a"));
    for unrelated in
        [shortage("61m", 'b'), shortage("5h", 'a'), shortage("30m", 'a'), "{ age = '61m', cause = 'quota' }".into()]
    {
        assert!(!story(&unrelated).await.contains("after"), "{unrelated}");
    }
}
