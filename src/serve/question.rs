//! Questions that an operation puts to the user, whichever protocol carries them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Two questions are the same only if every word is, so a changed count needs a new answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Question {
    pub key: String,
    pub message: String,
    pub manner: Mode,
}

/// How the user gives their answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mode {
    /// By filling in a form with this JSON Schema.
    Form(Map<String, Value>),
    /// By going to this page, for a step that must not pass through the agent.
    Url(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Answer {
    pub question: Question,
    /// What the user filled in, or `None` if they declined.
    pub fields: Option<Map<String, Value>>,
}

impl Answer {
    /// An answer to a question that is spent, expired or unknown. It can stop an operation, but
    /// never let one go on.
    pub(super) fn stale(key: String, fields: Option<Map<String, Value>>) -> Self {
        let question = Question {
            key,
            message: String::new(),
            manner: Mode::Form(Map::new()),
        };
        Self { question, fields }
    }
}

/// An operation cannot go on until the user answers. It has changed nothing, and runs again from
/// the start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct NeedsInput {
    pub question: Box<Question>,
    /// The answers that brought the operation this far, which its next run needs again.
    pub earlier: Vec<Answer>,
}

impl NeedsInput {
    /// The same question, to which only a no still counts.
    pub(super) fn expired(self) -> Self {
        Self {
            question: Answer::stale(self.question.key, None).question.into(),
            earlier: Vec::new(),
        }
    }

    /// All the answers for the operation's next run.
    pub(super) fn answered(self, fields: Option<Map<String, Value>>) -> Vec<Answer> {
        let mut answers = self.earlier;
        answers.push(Answer {
            question: *self.question,
            fields,
        });
        answers
    }
}

/// The answers handed to one run of an operation.
#[derive(Default)]
pub(super) struct Answers {
    unused: Vec<Answer>,
    used: Vec<Answer>,
}

impl Question {
    /// A form's labels may differ, in a question that an earlier release stored.
    fn is_same_as(&self, other: &Self) -> bool {
        let are_forms = matches!(
            (&self.manner, &other.manner),
            (Mode::Form(_), Mode::Form(_))
        );
        (&self.key, &self.message) == (&other.key, &other.message)
            && (are_forms || self.manner == other.manner)
    }
}

impl Answers {
    pub(super) fn new(unused: Vec<Answer>) -> Self {
        Self {
            unused,
            used: Vec::new(),
        }
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.unused.iter().any(|answer| answer.question.key == key)
    }

    /// Uses up the answer to `question`. Without one that `read` understands, the question is open.
    /// A refusal stands even if the question's words have changed.
    pub(super) fn take<T>(
        &mut self,
        question: Question,
        read: impl FnOnce(&Map<String, Value>) -> Option<T>,
    ) -> Result<Option<T>, NeedsInput> {
        let place = self.unused.iter().position(|answer| match answer.fields {
            Some(_) => answer.question.is_same_as(&question),
            None => answer.question.key == question.key,
        });
        if let Some(answer) = place.map(|place| self.unused.remove(place)) {
            let understood = match &answer.fields {
                Some(fields) => read(fields).map(Some),
                None => Some(None),
            };
            if let Some(value) = understood {
                self.used.push(answer);
                return Ok(value);
            }
        }
        let mut earlier = self.used.clone();
        earlier.retain(|answer| answer.question.key != question.key);
        let question = Box::new(question);
        Err(NeedsInput { question, earlier })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn question(key: &str, message: &str) -> Question {
        Question {
            key: key.into(),
            message: message.into(),
            manner: Mode::Form(Map::new()),
        }
    }

    fn ask(answers: &mut Answers, key: &str, message: &str) -> Result<Option<()>, NeedsInput> {
        answers.take(question(key, message), |_| Some(()))
    }

    #[test]
    fn an_answer_fits_only_the_words_that_were_asked() {
        let open = ask(&mut Answers::default(), "go", "101 rows?").unwrap_err();
        let mut answers = Answers::new(open.answered(Some(Map::new())));
        assert!(ask(&mut answers, "go", "102 rows?").is_err());
        assert_eq!(ask(&mut answers, "go", "101 rows?").unwrap(), Some(()));
        assert!(ask(&mut answers, "go", "101 rows?").is_err());
    }

    #[test]
    fn a_second_question_keeps_the_first_answer() {
        let open = ask(&mut Answers::default(), "a", "A?").unwrap_err();
        let mut answers = Answers::new(open.answered(Some(Map::new())));
        ask(&mut answers, "a", "A?").unwrap();
        let open = ask(&mut answers, "b", "B?").unwrap_err();
        let mut answers = Answers::new(open.answered(None));
        assert_eq!(ask(&mut answers, "a", "A?").unwrap(), Some(()));
        assert_eq!(ask(&mut answers, "b", "B?").unwrap(), None);
    }
}
