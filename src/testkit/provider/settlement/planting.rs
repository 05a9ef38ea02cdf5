//! Plants a period's faults, and says where each one is.

use super::faults::{Fault, Impossible, Planted};
use super::line::{Line, LineKind};
use super::payout::{Payout, PayoutMethod};
use super::simulation::Simulation;
use crate::testkit::provider::story::Movement;

/// Each fault that takes a payout takes one that no other has.
pub fn plant_faults(simulation: &mut Simulation) -> Result<Vec<Planted>, Impossible> {
    let mut unharmed = ordinary_payouts(simulation);
    let mut planted = Vec::new();
    for fault in Fault::ALL {
        if !simulation.period.faults.contains(&fault) {
            continue;
        }
        let found = match fault {
            Fault::MissingLine => hide_line(simulation, &mut unharmed),
            Fault::ShortDeposit => shorten_deposit(simulation, &mut unharmed),
            Fault::LostPayout => lose_payout(simulation, &unharmed),
            // The simulation has made these, since they change what is paid out.
            Fault::EqualPayouts => find_equal_payouts(simulation),
            Fault::UnknownLine => find_unknown_line(simulation),
            Fault::LateRefund => find_late_refund(simulation),
        };
        let in_time = found.filter(|found| found.shown_at <= simulation.period.end);
        planted.push(in_time.ok_or(Impossible::Fault(fault))?);
    }
    Ok(planted)
}

/// The numbers of the main balance's automatic payouts that reach the bank in time and stay there.
fn ordinary_payouts(simulation: &Simulation) -> Vec<usize> {
    let period = &simulation.period;
    let entries = simulation.bank_entries.iter();
    let booked = entries.filter(|entry| entry.booked_at <= period.end);
    let mut numbers: Vec<usize> = booked.filter_map(|entry| entry.payout).collect();
    numbers.retain(|number| {
        let payout = &simulation.payouts[*number];
        payout.method == PayoutMethod::Automatic
            && payout.currency == period.home_currency()
            && payout.amount > 1
            && payout.failed_at.is_none()
    });
    numbers
}

/// Takes a late payout, and leaves the early ones to a fault that needs time to show.
fn hide_line(simulation: &mut Simulation, unharmed: &mut Vec<usize>) -> Option<Planted> {
    let is_new_capture = |number: &usize| {
        let line = &simulation.lines[*number];
        line.kind == LineKind::Payment(Movement::Capture) && line.at >= simulation.period.start
    };
    let mut latest_first = unharmed.iter().rev();
    let number = latest_first.find_map(|payout| {
        let mut lines = simulation.payouts[*payout].lines.iter().copied();
        lines.find(is_new_capture)
    })?;

    let line = &mut simulation.lines[number];
    line.is_missing = true;
    unharmed.retain(|payout| Some(*payout) != line.paid_out_in);
    Some(of_line(
        Fault::MissingLine,
        simulation,
        &simulation.lines[number],
    ))
}

/// The deposit shows its reference, since its amount no longer leads to the payout.
fn shorten_deposit(simulation: &mut Simulation, unharmed: &mut Vec<usize>) -> Option<Planted> {
    let number = unharmed.pop()?;
    let payout = &simulation.payouts[number];
    let mut entries = simulation.bank_entries.iter_mut();
    let deposit = entries.find(|entry| entry.payout == Some(number))?;
    deposit.amount -= 1;
    deposit.reference = payout.bank_reference.clone();
    Some(Planted {
        amount: 1,
        ..of_payout(Fault::ShortDeposit, payout, deposit.booked_at)
    })
}

/// Takes the first payout, so that it is as long overdue as can be.
fn lose_payout(simulation: &mut Simulation, unharmed: &[usize]) -> Option<Planted> {
    let number = *unharmed.first()?;
    simulation
        .bank_entries
        .retain(|entry| entry.payout != Some(number));
    let payout = &simulation.payouts[number];
    Some(of_payout(Fault::LostPayout, payout, payout.paid_at))
}

fn find_equal_payouts(simulation: &Simulation) -> Option<Planted> {
    let payouts = simulation.payouts.iter();
    let mut manual = payouts.filter(|payout| payout.method == PayoutMethod::Manual);
    let first = manual.next()?;
    let second = manual.next()?;
    Some(Planted {
        payout_ids: vec![first.id.clone(), second.id.clone()],
        ..of_payout(Fault::EqualPayouts, first, first.paid_at)
    })
}

fn find_unknown_line(simulation: &Simulation) -> Option<Planted> {
    let mut lines = simulation.lines.iter();
    let line = lines.find(|line| line.kind == LineKind::Unknown)?;
    Some(of_line(Fault::UnknownLine, simulation, line))
}

fn find_late_refund(simulation: &Simulation) -> Option<Planted> {
    let mut payments = simulation.payments.iter();
    let late = payments.position(|payment| payment.last_step_told_at.is_some())?;
    let line = simulation.lines.iter().find(|line| {
        line.kind == LineKind::Payment(Movement::Refund)
            && line.payment.is_some_and(|part| part.number == late)
    })?;
    Some(of_line(Fault::LateRefund, simulation, line))
}

fn of_line(fault: Fault, simulation: &Simulation, line: &Line) -> Planted {
    let holder = line.paid_out_in.map(|number| &simulation.payouts[number]);
    Planted {
        fault,
        currency: line.currency,
        amount: line.net(),
        line: Some(line.number),
        payout_ids: holder.iter().map(|payout| payout.id.clone()).collect(),
        dated_at: line.at,
        shown_at: line.shown_at,
    }
}

fn of_payout(fault: Fault, payout: &Payout, at: i64) -> Planted {
    Planted {
        fault,
        currency: payout.currency,
        amount: payout.amount,
        line: None,
        payout_ids: vec![payout.id.clone()],
        dated_at: at,
        shown_at: at,
    }
}
