//! OFX 1.02, which is SGML: a tag with a value is not closed.

use super::{BANK_CODE, Statement, escaped};
use crate::testkit::provider::settlement::bank::BankEntry;

pub fn write(statement: &Statement) -> String {
    let Statement { iban, currency, .. } = statement;
    let first_day = statement.first_day.format("%Y%m%d");
    let last_day = statement.last_day.format("%Y%m%d");
    let closing = statement.decimal(statement.closing());
    let entries = statement.entries.iter();
    let entries: String = entries.map(|one| entry(statement, one)).collect();
    let text = format!(
        "OFXHEADER:100
DATA:OFXSGML
VERSION:102
SECURITY:NONE
ENCODING:USASCII
CHARSET:1252
COMPRESSION:NONE
OLDFILEUID:NONE
NEWFILEUID:NONE

<OFX>
<SIGNONMSGSRSV1><SONRS>
<STATUS><CODE>0<SEVERITY>INFO</STATUS>
<DTSERVER>{last_day}235959
<LANGUAGE>ENG
</SONRS></SIGNONMSGSRSV1>
<BANKMSGSRSV1><STMTTRNRS>
<TRNUID>0
<STATUS><CODE>0<SEVERITY>INFO</STATUS>
<STMTRS>
<CURDEF>{currency}
<BANKACCTFROM><BANKID>{BANK_CODE}<ACCTID>{iban}<ACCTTYPE>CHECKING</BANKACCTFROM>
<BANKTRANLIST>
<DTSTART>{first_day}
<DTEND>{last_day}235959
{entries}</BANKTRANLIST>
<LEDGERBAL><BALAMT>{closing}<DTASOF>{last_day}235959</LEDGERBAL>
</STMTRS>
</STMTTRNRS></BANKMSGSRSV1>
</OFX>
"
    );
    text.replace('\n', "\r\n")
}

fn entry(statement: &Statement, entry: &BankEntry) -> String {
    let kind = if entry.amount < 0 { "DEBIT" } else { "CREDIT" };
    let day = entry.booked_on().format("%Y%m%d");
    let amount = statement.decimal(entry.amount);
    let bank_id = entry.bank_id();
    let name = escaped(entry.counterparty);
    let memo = escaped(&entry.text());
    format!(
        "<STMTTRN>
<TRNTYPE>{kind}
<DTPOSTED>{day}120000.000[0:GMT]
<TRNAMT>{amount}
<FITID>{bank_id}
<NAME>{name}
<MEMO>{memo}
</STMTTRN>
"
    )
}
