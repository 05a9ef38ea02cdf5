//! BAI2. A file (`01` to `99`) holds groups (`02` to `98`), and those hold accounts (`03` to `49`).

mod account;
mod checksum;
mod records;
mod values;

use account::{Account, GroupHeader};
use checksum::Checksum;
use records::{Record, Records};

use super::collector::Collector;
use super::error::Error;
use super::text::Text;

pub fn read(text: Text, collector: &mut Collector) -> Result<(), Error> {
    let mut records = Records::new(text);
    let mut reader = Reader::default();
    while let Some(record) = records.next_record()? {
        reader.take(record, collector)?;
    }
    reader.end_file(records.line(), None, collector)
}

struct Group {
    header: GroupHeader,
    checksum: Checksum,
}

/// What has begun and not yet ended.
#[derive(Default)]
struct Reader {
    file: Option<Checksum>,
    group: Option<Group>,
    account: Option<Account>,
}

impl Reader {
    fn take(&mut self, mut record: Record, collector: &mut Collector) -> Result<(), Error> {
        let line = record.line;
        match record.code.clone().as_str() {
            "01" => {
                self.end_file(line, None, collector)?;
                self.file = Some(Checksum::beginning_with(&record));
            }
            "02" if self.file.is_some() => {
                self.end_group(line, None, collector)?;
                self.group = Some(Group {
                    header: GroupHeader::read(&mut record)?,
                    checksum: Checksum::beginning_with(&record),
                });
            }
            "03" => {
                self.end_account(line, None, collector)?;
                let group = self.group.as_ref().ok_or_else(|| out_of_place(&record))?;
                self.account = Some(Account::read(&mut record, &group.header)?);
            }
            "16" => {
                let account = self.account.as_mut().ok_or_else(|| out_of_place(&record))?;
                account.read_entry(record, collector)?;
            }
            "49" if self.account.is_some() => self.end_account(line, Some(record), collector)?,
            "98" if self.group.is_some() => self.end_group(line, Some(record), collector)?,
            "99" if self.file.is_some() => self.end_file(line, Some(record), collector)?,
            _ => return Err(out_of_place(&record)),
        }
        Ok(())
    }

    fn end_account(
        &mut self,
        line: u64,
        trailer: Option<Record>,
        collector: &mut Collector,
    ) -> Result<(), Error> {
        let Some(mut account) = self.account.take() else {
            return Ok(());
        };
        if trailer.is_none() {
            collector.cut_off(line, "the account's trailer 49")?;
        }
        // The balances come first, since their figures tell a person more.
        collector.close(account.statement)?;
        if let Some(mut trailer) = trailer {
            account.checksum.check(&mut trailer, None, collector)?;
        }
        if let Some(group) = &mut self.group {
            group.checksum.add_part(&account.checksum);
        }
        Ok(())
    }

    fn end_group(
        &mut self,
        line: u64,
        trailer: Option<Record>,
        collector: &mut Collector,
    ) -> Result<(), Error> {
        self.end_account(line, None, collector)?;
        let Some(Group { mut checksum, .. }) = self.group.take() else {
            return Ok(());
        };
        let parts = Some("the number of accounts");
        match trailer {
            Some(mut trailer) => checksum.check(&mut trailer, parts, collector)?,
            None => collector.cut_off(line, "the group's trailer 98")?,
        }
        if let Some(file) = &mut self.file {
            file.add_part(&checksum);
        }
        Ok(())
    }

    fn end_file(
        &mut self,
        line: u64,
        trailer: Option<Record>,
        collector: &mut Collector,
    ) -> Result<(), Error> {
        self.end_group(line, None, collector)?;
        let Some(mut checksum) = self.file.take() else {
            return Ok(());
        };
        let parts = Some("the number of groups");
        match trailer {
            Some(mut trailer) => checksum.check(&mut trailer, parts, collector),
            None => collector.cut_off(line, "the file's trailer 99"),
        }
    }
}

fn out_of_place(record: &Record) -> Error {
    let problem = format!("a record {} cannot stand here", record.code);
    Error::at(record.line, problem)
}
