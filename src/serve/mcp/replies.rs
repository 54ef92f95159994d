//! Tools, results and failures in MCP's shapes.

use std::sync::Arc;

use rmcp::model::{
    self, CallToolResponse, CallToolResult, ContentBlock, ProtocolVersion, ResourceContents,
    ToolAnnotations,
};

use super::{Request, resources, speaks};
use crate::serve::call::Reply;
use crate::serve::content::{Body, Content, Embedded};
use crate::serve::problem::Problem;
use crate::serve::settings::Settings;
use crate::serve::space::Space;
use crate::serve::tools::{Access, Tool};

pub(super) fn listing(tool: &Tool, space: &Space, settings: &Settings) -> model::Tool {
    let reads = tool.access == Access::Reads;
    let annotations = ToolAnnotations::with_title(tool.title)
        .read_only(reads)
        .destructive(!reads)
        .idempotent(reads)
        .open_world(false);
    model::Tool::new(
        tool.name,
        tool.description_for(space),
        tool.input_schema(settings),
    )
    .with_title(tool.title)
    .with_raw_output_schema(Arc::new(tool.output_schema()))
    .with_annotations(annotations)
}

/// The result as structured content, the same as text for clients that read only that, and then
/// what was attached.
pub(super) fn success(reply: Reply, request: &Request) -> CallToolResponse {
    let mut result = CallToolResult::structured(reply.result);
    let attached = reply.attached.into_iter();
    result
        .content
        .extend(attached.filter_map(|content| block(content, request)));
    result.into()
}

pub(super) fn failure(problem: &Problem) -> CallToolResponse {
    CallToolResult::structured_error(problem.to_result()).into()
}

/// A client rejects a whole result over one kind of block that its revision does not have.
fn block(content: Content, request: &Request) -> Option<ContentBlock> {
    match content {
        Content::Text(text) => Some(ContentBlock::text(text)),
        Content::Embedded(Embedded {
            name,
            media_type,
            body,
        }) => {
            let uri = format!("litesh://blobs/{name}");
            let resource = match body {
                Body::Base64(data) if media_type.starts_with("image/") => {
                    return Some(ContentBlock::image(data, media_type));
                }
                Body::Base64(data) if media_type.starts_with("audio/") => {
                    let has_audio = speaks(request, &ProtocolVersion::V_2025_03_26);
                    return has_audio.then(|| ContentBlock::audio(data, media_type));
                }
                Body::Base64(data) => ResourceContents::blob(data, uri),
                Body::Text(text) => ResourceContents::text(text, uri),
            };
            Some(ContentBlock::resource(resource.with_mime_type(media_type)))
        }
        Content::ResultLink(name) => {
            let link = resources::result_link(&name);
            Some(if speaks(request, &ProtocolVersion::V_2025_06_18) {
                ContentBlock::resource_link(link)
            } else {
                ContentBlock::text(format!("The full result is the resource {}", link.uri))
            })
        }
    }
}
