//! The schema by which the library reads a file, in place of the file's own.
//!
//! The library finds columns by name, so it confuses two that share one. It also cuts INT96
//! timestamps to milliseconds, and panics on intervals. So each field is named by its number, and
//! those two types are read as their twelve bytes.

use std::sync::Arc;

use parquet::basic::{ConvertedType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type, TypePtr};

pub(crate) struct RawSchema {
    descriptor: SchemaDescPtr,
    originals: Vec<TypePtr>,
}

impl RawSchema {
    pub fn of(root: &Type) -> Result<Self, ParquetError> {
        let mut originals = Vec::new();
        let root =
            Type::group_type_builder("schema").with_fields(raw_fields(root, &mut originals)?);
        let descriptor = Arc::new(SchemaDescriptor::new(Arc::new(root.build()?)));
        Ok(RawSchema {
            descriptor,
            originals,
        })
    }

    /// The file's field that the library calls `name`.
    pub fn original(&self, name: &str) -> Option<&Type> {
        let number: usize = name.trim_end_matches(ELEMENT_SUFFIX).parse().ok()?;
        self.originals.get(number).map(|field| &**field)
    }

    pub fn group(&self, group: &RowGroupMetaData) -> Result<RowGroupMetaData, ParquetError> {
        let chunks =
            (group.columns().iter().zip(self.descriptor.columns())).map(|(chunk, column)| {
                ColumnChunkMetaData::builder(Arc::clone(column))
                    .set_compression(chunk.compression())
                    .set_num_values(chunk.num_values())
                    .set_total_compressed_size(chunk.compressed_size())
                    .set_data_page_offset(chunk.data_page_offset())
                    // Some writers put 0 for no dictionary.
                    .set_dictionary_page_offset(
                        chunk.dictionary_page_offset().filter(|&at| at != 0),
                    )
                    .build()
            });
        RowGroupMetaData::builder(Arc::clone(&self.descriptor))
            .set_num_rows(group.num_rows())
            .set_column_metadata(chunks.collect::<Result<_, _>>()?)
            .build()
    }
}

/// In old files this ending, or the name `array`, marks a group as a list's element.
const ELEMENT_SUFFIX: &str = "_tuple";

fn raw_fields(group: &Type, originals: &mut Vec<TypePtr>) -> Result<Vec<TypePtr>, ParquetError> {
    let raw = |field: &TypePtr| {
        let is_element = field.name() == "array" || field.name().ends_with(ELEMENT_SUFFIX);
        let name = format!(
            "{}{}",
            originals.len(),
            if is_element { ELEMENT_SUFFIX } else { "" }
        );
        originals.push(Arc::clone(field));
        let info = field.get_basic_info();
        let (converted, logical) = (info.converted_type(), info.logical_type_ref().cloned());
        let raw = match **field {
            Type::GroupType { .. } => Type::group_type_builder(&name)
                .with_repetition(info.repetition())
                .with_converted_type(converted)
                .with_logical_type(logical)
                .with_fields(raw_fields(field, originals)?)
                .build(),
            Type::PrimitiveType { physical_type, .. }
                if physical_type == Physical::INT96 || converted == ConvertedType::INTERVAL =>
            {
                Type::primitive_type_builder(&name, Physical::FIXED_LEN_BYTE_ARRAY)
                    .with_repetition(info.repetition())
                    .with_length(12)
                    .build()
            }
            Type::PrimitiveType {
                physical_type,
                type_length,
                scale,
                precision,
                ..
            } => Type::primitive_type_builder(&name, physical_type)
                .with_repetition(info.repetition())
                .with_converted_type(converted)
                .with_logical_type(logical)
                .with_length(type_length)
                .with_precision(precision)
                .with_scale(scale)
                .build(),
        };
        raw.map(Arc::new)
    };
    group.get_fields().iter().map(raw).collect()
}
