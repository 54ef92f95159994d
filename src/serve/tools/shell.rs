//! The `shell` tool.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Operation;
use crate::StatementLimits;
use crate::guard::Size;
use crate::serve::ctx::Ctx;
use crate::serve::pool::Purpose;
use crate::serve::problem::{Kind, Problem, Stop};
use crate::serve::values::reply_cost;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Shell {
    /// SQL statements ending in semicolons, and dot commands each on a line of its own.
    input: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Printed {
    output: String,
}

impl Operation for Shell {
    type Output = Printed;

    fn run(self, ctx: &Ctx) -> Result<Printed, Stop> {
        let settings = ctx.settings();
        let (output, outcome) = ctx.with_context(Purpose::ReadUnpooled, |context| {
            context.set_limits(StatementLimits {
                bytes: Some(settings.reply_bytes as u64 / 2),
                ..StatementLimits::unbounded()
            });
            Ok::<_, Problem>(context.run_collected(&self.input))
        })?;
        let problem = match outcome.failure {
            Some(failed) if failed.kind() != crate::FailureKind::Budget => failed.into(),
            _ if reply_cost(&output) > settings.result_bytes() => {
                let most = Size(settings.reply_bytes as u64);
                let message =
                    format!("the output is too large for a reply of {most} (--max-reply)");
                Problem::new(Kind::Limit, message)
            }
            Some(failed) => failed.into(),
            None => return Ok(Printed { output }),
        };
        Err(Stop::Failed(Problem {
            // It would count from the failed statement, and the output shows the place.
            offset: None,
            output: Some(output),
            ..problem
        }))
    }
}
