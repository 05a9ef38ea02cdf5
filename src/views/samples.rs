//! What a destination has made of a sample.

use super::{Body, Cell, Field, Section};
use crate::services::samples::SampleResult;

pub fn sections(result: &SampleResult) -> Vec<Section<'_>> {
    let name = &result.destination;
    let verdict = match &result.error {
        Some(error) => Section::Problem(format!("The destination {name} did not take it: {error}")),
        None => Section::Summary(format!("The destination {name} took the sample.")),
    };
    let fields = vec![
        Field::new("Type", Cell::code(&result.kind)),
        Field::new("Message ID", Cell::code(&result.message_id)),
        Field::new("Status", result.status.map(|status| status.to_string())),
        Field::new("Took", format!("{} ms", result.duration_ms)),
    ];

    let mut sections = vec![verdict, Section::Fields(fields)];
    if result.answer.is_some() {
        sections.push(Section::Heading("Answer"));
        sections.push(Section::Body(Body::new(&result.answer)));
    }
    sections
}
