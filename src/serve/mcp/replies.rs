//! Tools, results and failures in MCP's shapes.

use std::sync::Arc;

use rmcp::model::{
    self, CallToolResponse, CallToolResult, ContentBlock, ProtocolVersion, ToolAnnotations,
};

use super::{Request, resources, speaks};
use crate::serve::call::Reply;
use crate::serve::content::Content;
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
        Content::Media(media) if media.is_image() => {
            Some(ContentBlock::image(media.base64, media.media_type))
        }
        Content::Media(media) => speaks(request, &ProtocolVersion::V_2025_03_26)
            .then(|| ContentBlock::audio(media.base64, media.media_type)),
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
