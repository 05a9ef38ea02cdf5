//! Builds the OpenAPI document.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::http::admin::download;
use crate::http::admin::error::ErrorBody;
use crate::http::admin::routing::RouteRight;

/// One method of one path.
pub struct Operation {
    pub route: RouteRight,
    pub summary: &'static str,
    pub inputs: Inputs,
    pub answer: Answer,
}

pub enum Answer {
    /// Gives its schema, and adds the types that it names to the generator.
    Json(fn(&mut SchemaGenerator) -> Schema),
    File,
}

/// A handler's argument, which says what it reads of the request.
pub trait Input {
    fn describe(inputs: &mut Inputs);
}

/// What an operation reads of the request.
#[derive(Default)]
pub struct Inputs {
    parameters: Vec<Value>,
    body: Option<Value>,
}

impl Inputs {
    /// Adds an OpenAPI parameter object as it is.
    pub fn add_parameter(&mut self, parameter: Value) {
        self.parameters.push(parameter);
    }

    /// Adds a part of the path that is any text.
    pub fn add_text_in_path(&mut self, name: &str, description: &str) {
        self.add_parameter(json!({
            "name": name,
            "in": "path",
            "required": true,
            "schema": { "type": "string" },
            "description": description,
        }));
    }

    /// Adds each field of `T` as a key of the query.
    pub fn add_query<T: JsonSchema>(&mut self) {
        let query = inlined_schema::<T>();
        let Some(fields) = query["properties"].as_object() else {
            return;
        };
        for (name, schema) in fields {
            self.add_parameter(json!({ "name": name, "in": "query", "schema": schema }));
        }
    }

    pub fn set_body<T: JsonSchema>(&mut self) {
        let content = json_content(inlined_schema::<T>());
        self.body = Some(json!({ "required": true, "content": content }));
    }

    pub fn set_file_as_body(&mut self) {
        let schema = json!({ "type": "string", "format": "binary" });
        let content = json!({ "application/octet-stream": { "schema": schema } });
        self.body = Some(json!({ "required": true, "content": content }));
    }
}

/// An input's schema refers to no component: those describe types as they are written, not as
/// they are read.
fn inlined_schema<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let schema = settings.into_generator().into_root_schema_for::<T>();
    schema.to_value()
}

fn json_content(schema: Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}

fn response(description: &str, schema: Schema) -> Value {
    json!({ "description": description, "content": json_content(schema.to_value()) })
}

fn file_response() -> Value {
    let mut response = json!({ "description": "A file to save" });
    for media_type in download::MEDIA_TYPES {
        response["content"][media_type] = json!({});
    }
    response
}

pub struct Document {
    paths: Value,
    /// Collects the types of the answers, which become the document's components.
    schemas: SchemaGenerator,
}

impl Document {
    pub fn new() -> Self {
        let mut settings = SchemaSettings::draft2020_12().for_serialize();
        settings.definitions_path = "/components/schemas".into();
        Self {
            paths: json!({}),
            schemas: settings.into_generator(),
        }
    }

    pub fn add(&mut self, operation: Operation) {
        let mut entry = json!({
            "summary": operation.summary,
            "parameters": operation.inputs.parameters,
        });
        if let Some(right) = operation.route.right {
            entry["x-roles"] = json!(right.roles());
        }
        if let Some(body) = operation.inputs.body {
            entry["requestBody"] = body;
        }

        let answer = match operation.answer {
            Answer::Json(schema) => response("Done", schema(&mut self.schemas)),
            Answer::File => file_response(),
        };
        let error = self.schemas.subschema_for::<ErrorBody>();
        let error_statuses = "400, 401, 403, 404, 409, 410, 429, 500, 502 or 503, with the cause";
        entry["responses"] = json!({
            "200": answer,
            "default": response(error_statuses, error),
        });

        let RouteRight { method, path, .. } = operation.route;
        self.paths[path][method.as_str().to_lowercase()] = entry;
    }

    pub fn finish(mut self) -> Value {
        json!({
            "openapi": "3.1.0",
            "info": { "title": "Hookledger admin API", "version": env!("CARGO_PKG_VERSION") },
            "security": [{ "token": [] }],
            "paths": self.paths,
            "components": {
                "schemas": self.schemas.take_definitions(true),
                "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            },
        })
    }
}
